"""The unit of a mesh, from the size of a room."""

from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.units import METRES
from hocsearch.settings import ScanSettings

METRIC = (1.0, 0.001, 0.01)
TRIM = 0.01  # share of stray points at either end that does not count towards a size
SHORTEST = 0.2  # units along the scan's longest axis
LONGEST = {"m": 100, "cm": 1500, "mm": 100_000}  # likewise
# Metres from bottom to top. A room in feet is too tall for metres, one in inches too low for cm.
HEIGHTS = {"m": (0, 5.0), "cm": (1.6, 5.0), "mm": (0.65, 5.0)}
REMEDY = "Set scan.units to m, cm, mm (millimetres), in or ft."


def given_unit(settings: ScanSettings) -> float | None:  # metres
    return METRES.get(settings.units) if isinstance(settings.units, str) else settings.units


def unit_name(metres: float) -> str:
    return next((name for name, length in METRES.items() if length == metres), f"{metres:g}")


def likely_unit(path: Path, points: np.ndarray) -> float:  # metres
    span = max(map(_extent, points.T))
    for name, longest in LONGEST.items():
        if SHORTEST <= span <= longest:
            return METRES[name]
    raise InputError(f"{path} is {span:.4g} units across, which fits no room. {REMEDY}")


def confirm_unit(path: Path, heights: np.ndarray, unit: float) -> None:
    """Refuse the likely unit unless the (N,) heights in metres, which follow from it, fit."""
    height, (low, high) = _extent(heights), HEIGHTS[unit_name(unit)]
    if not low <= height <= high:
        raise InputError(
            f"{path} is {height / unit:.4g} units high, which leaves its unit in doubt. {REMEDY}"
        )


def _extent(values: np.ndarray) -> float:
    return float(np.ptp(np.quantile(values.astype(float), [TRIM, 1 - TRIM])))
