"""The largest inputs that are read, and how a file that cannot be read is reported."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hocsearch.errors import InputError

LIMITS = {
    "points": 100_000_000,
    "faces": 20_000_000,
    "frames": 200_000,
    "pixels": 64_000_000,  # of one image
    "unpacked bytes": 256_000_000,  # of one compressed frame or index
}


class Damaged(InputError):
    """A file that is there but cannot be used. Unlike a missing one, it stops only its scene."""


def check_limit(source: Path | str, count: int, what: str) -> None:
    if count > LIMITS[what]:
        raise Damaged(
            f"{source} has {count:,} {what}, but the limit is {LIMITS[what]:,}. "
            "If it is not damaged, thin it out or split it."
        )


def check_filled(path: Path) -> None:
    if not path.stat().st_size:
        raise Damaged(f"{path} is empty (0 bytes). Copy, download or export it again.")


@contextmanager
def reading(source: Path | str, what: str) -> Iterator[None]:
    """Report whatever a parser raises as a fault of `source`, which should hold `what`."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}. Check the path and its permissions."
        ) from error
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise Damaged(
            f"Cannot read {source} as {what} ({cause or type(error).__name__}). "
            "It is damaged or cut short: copy or export it again."
        ) from error
