from types import SimpleNamespace

from hocsearch import progress


def test_a_slow_start_does_not_count_towards_the_time_left(monkeypatch, capsys):
    ends = iter([60, 63, 66, 69, 72])  # The first item took a minute, and the others 3 s each.
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(ends)))
    assert list(progress.with_progress("abcde", 5, "Did {}")) == list("abcde")
    assert capsys.readouterr().err.splitlines() == ["Did 3 of 5, about 6 s left", "Did 5 of 5"]
