"""One file per system. Its `build(task)` trains or indexes, and returns its ranker or rankers."""
