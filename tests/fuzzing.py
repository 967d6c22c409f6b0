"""Seeded damage to a file's bytes."""

import os

FUZZ_ROUNDS = int(os.environ.get("HOCSEARCH_FUZZ_ROUNDS", 100))  # for each sample file
INSERTS = [b"-", b"9" * 9, b"9" * 30, b"\n", b"\xff" * 4, b"\0" * 4, b"e99", b" nan ", b'"', b"\\"]


def mutated(data, rng):
    for _ in range(rng.integers(1, 4)):
        at = rng.integers(len(data) + 1)
        head, tail, extra = data[:at], data[at:], INSERTS[rng.integers(len(INSERTS))]
        data = [
            head,
            head + tail[rng.integers(1, 9) :],
            head + rng.bytes(1) + tail[1:],
            head + extra + tail,
            head + extra + tail[len(extra) :],
        ][rng.choice(5, p=[0.08, 0.23, 0.23, 0.23, 0.23])]
    return data
