"""Where a scan's objects come from. This decides it without loading a detector."""

import os
from importlib.util import find_spec
from pathlib import Path

from hocsearch.errors import InputError, install_extra
from hocsearch.settings import DetectSettings

Source = str | Path  # a word, an objects file, or predictions in ScanNet's submission format
NAMES = {
    "softgroup": "SoftGroup",
    "images": "the detector `images`",
    "both": "both SoftGroup and the detector `images`",
}
IN_IMAGES = ("images", "both")
DETECTORS = tuple(NAMES)
WORDS = ("auto", "labels", "annotations", *DETECTORS)
PREDICTIONS = ".txt"
CHECKPOINT_SOURCE = (
    "SoftGroup's ScanNet checkpoint, from the table at https://github.com/thangvubk/SoftGroup"
)


def choose_source(asked: str, has_labels: bool, settings: DetectSettings) -> Source:
    """`auto` is the best that is at hand, by the figures in docs/benchmarks.md."""
    if asked not in WORDS:
        return Path(asked).expanduser().absolute()
    if asked == "both" and settings.checkpoint:
        raise InputError(
            "The detector `both` uses the shipped SoftGroup, not detect.checkpoint. "
            "Use `softgroup`, or unset the checkpoint."
        )
    if asked != "auto":
        return asked
    if has_labels:
        return "labels"
    return "both" if _has_detect_extra() and not settings.checkpoint else "softgroup"


def is_detector(source: Source) -> bool:
    if isinstance(source, Path):
        return source.suffix.lower() == PREDICTIONS
    return source in DETECTORS


def weights_of(source: Source, settings: DetectSettings) -> Path | str | None:
    if source in IN_IMAGES:
        return settings.model
    return settings.checkpoint if source == "softgroup" else None


def weight_files(weights: Path | str | None) -> list[Path]:
    """A checkpoint, or what a model's folder holds. A name on Hugging Face has none."""
    paths = [Path(weights), *sorted(Path(weights).glob("*"))] if weights else []
    return [path.absolute() for path in paths if path.is_file()]


def check_source(source: Source, scan: Path | str, has_labels: bool) -> None:
    if source == "labels" and not has_labels:
        raise InputError(
            f"{scan} has no labels. Let a detector find its objects with --objects auto, or give "
            "their boxes: --objects FILE.json"
        )
    if source in IN_IMAGES and not _has_detect_extra():
        raise InputError(
            "The detector `images` needs the extra `detect`. Use `softgroup`, or run: "
            + install_extra("detect")
        )
    if isinstance(source, Path) and not source.is_file():
        raise InputError(
            f"The objects file {source} does not exist. Give auto, labels, "
            f"{', '.join(DETECTORS)}, a JSON file of boxes or a {PREDICTIONS} file of predictions."
        )


def prediction_files(source: Source) -> list[Path]:
    """A list of predictions, and those of the masks that it names which exist."""
    if not isinstance(source, Path):
        return []
    lines = source.read_text(encoding="utf-8-sig", errors="replace").strip().splitlines()
    masks = [source.parent / line.strip().rsplit(maxsplit=2)[0] for line in lines if line.strip()]
    return [source, *filter(os.path.isfile, masks)]


def _has_detect_extra() -> bool:
    return find_spec("transformers") is not None
