"""One reader for each layout of frames. Each turns a `Capture` into a `Recording`."""
