"""Whether a library's models keep their true size, and which of them have none to keep."""

from typing import Any

import numpy as np

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.files import read_json
from hocsearch.geometry.units import METRES
from hocsearch.library.listing import format_of
from hocsearch.library.sizes import usual_length

UNITS = "m", "cm", "mm", "in"
OUTLYING = 4.0  # times longer or shorter than usual, from which a model must be in another unit
MOST = 0.6  # of the models, which decide for the library
SAME = 0.01  # relative difference within which lengths are equal
ROUND_LENGTHS = 0.5, 1.0, 2.0  # to which data sets normalise
COINCIDENCE = 8  # models that may share another length without having been normalised


def with_scale(manifest: dict[str, Any], scale: str, unit: str) -> dict[str, Any]:
    """The manifest with `scale` decided, and a note on that.

    Unless it is "free", each category gets a "scale": the mode, the "metres" in a unit of its
    files if that is known, and the "unsized" models, which have proportions but no true size.
    """
    if scale == "free":
        return manifest
    rows = [
        (name, category, lengths)
        for category, entry in manifest["categories"].items()
        for shard in entry["shards"]
        for name, lengths in _lengths(shard).items()
    ]
    names, categories, measured = zip(*rows, strict=True)
    by_category = {name: usual_length(name) for name in set(categories)}
    lengths, usual = np.array(measured), np.array([by_category[name] for name in categories])

    def within(metres: float, slack: float) -> np.ndarray:
        longest = lengths[:, 0] * metres
        return (longest > usual[:, 0] / slack) & (longest < usual[:, 1] * slack)

    def noted(*notes: str) -> dict[str, Any]:
        return manifest | {"notes": [*manifest["notes"], *notes]}

    shares = {name: within(METRES[name], 1).mean() for name in UNITS}
    likely = [name for name in UNITS if shares[name] >= max(MOST, 0.85 * max(shares.values()))]
    normalised = unit == "auto" and _are_normalised(lengths)
    if scale == "auto" and unit == "auto":
        if np.mean([format_of(name) in ("glb", "gltf") for name in names]) < MOST:
            return noted("Models are stretched to fit; library.scale: fixed keeps their sizes.")
        if normalised or "m" not in likely:
            why = "are all normalised to one size" if normalised else "are not plausible in metres"
            return noted(f"Models are stretched to fit, since they {why}.")
    if manifest["in_metres"]:  # A catalogue gave the sizes, whatever the files' unit.
        unit = "m"
    elif normalised and scale == "fixed":
        raise InputError(
            f"library.scale is fixed, but the models in {manifest['folder']} are normalised to one "
            "size. Set it to uniform or free or, if that size is true, set library.unit."
        )
    elif unit == "auto":
        unit = _unit(manifest["folder"], scale, likely, within(1, OUTLYING).mean())
    scale = "fixed" if scale == "auto" else scale
    known = bool(unit) and not (normalised and scale == "uniform")
    metres = METRES.get(unit, 1.0)
    unsized = ~within(metres, OUTLYING) & known
    outliers: dict[str, list[str]] = {name: [] for name in manifest["categories"]}
    for row in np.flatnonzero(unsized):
        outliers[categories[row]].append(names[row])

    notes = [
        f"Models keep their true size, read in {unit}; library.scale: free stretches them to fit."
        if scale == "fixed"
        else "Models keep their proportions, and are scaled to fit."
    ]
    if unsized.any():
        first = unsized.argmax()
        notes.append(
            f"{unsized.sum():,} models have an implausible size, such as {names[first]} at "
            f"{lengths[first, 0] * metres:.3g} m. They are scaled uniformly to fit."
        )
    shared = {"mode": scale, "metres": metres if known else None}
    listing = {
        name: entry | {"scale": shared | {"unsized": outliers[name]}}
        for name, entry in manifest["categories"].items()
    }
    return noted(*notes) | {"scale": scale, "categories": listing}


def _lengths(shard: str) -> dict[str, list[float]]:
    return read_json(store.entry("shards", shard).with_suffix(".json"))["sizes"]


def _unit(folder: str, scale: str, likely: list[str], possible_in_metres: float) -> str:
    """Metres unless the sizes rule them out. Empty if it is open and need not be known."""
    if "m" in likely or possible_in_metres >= MOST:
        return "m"
    if len(likely) == 1:
        return likely[0]
    if scale == "uniform":
        return ""
    raise InputError(
        f"library.scale is fixed, but the models in {folder} are not in metres, and their sizes "
        f"do not show their unit. Set library.unit to one of {', '.join(likely or UNITS)}."
    )


def _are_normalised(lengths: np.ndarray) -> bool:
    """Whether most models agree in one of the (M, 3) lengths that data sets normalise."""
    for column in lengths.T:
        middle = np.median(column)
        agree = np.isclose(column, middle, SAME, 0)
        # Colour variants of one product agree in every length.
        different = len(np.unique(lengths[agree], axis=0))
        is_round = np.isclose(ROUND_LENGTHS, middle, SAME, 0).any()
        if agree.mean() > 0.9 and (is_round or different > COINCIDENCE):
            return True
    return False
