"""Whether there is a GPU that the kernels can use. It asks the driver, so it needs no extra."""

import ctypes
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from hocsearch.errors import install_extra

OLDEST_CARD = 7, 5  # compute capability: GeForce RTX 20, T4
OLDEST_DRIVER = 13_000  # CUDA 13.0, which is driver 580
CAPABILITY = 75, 76  # the driver's numbers for the major and minor attribute


class Card(NamedTuple):
    name: str
    megabytes: int
    obstacle: str | None  # why the kernels cannot run on it, and the remedy


@cache
def find_card() -> Card | None:
    """The first GPU that CUDA_VISIBLE_DEVICES allows. This takes none of its memory."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device, version, major, minor = (ctypes.c_int() for _ in range(4))
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0):
        return None
    name, size = ctypes.create_string_buffer(256), ctypes.c_size_t()
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDeviceTotalMem_v2(ctypes.byref(size), device)
    driver.cuDriverGetVersion(ctypes.byref(version))
    for value, attribute in zip((major, minor), CAPABILITY, strict=True):
        driver.cuDeviceGetAttribute(ctypes.byref(value), attribute, device)
    obstacle = None
    if (major.value, minor.value) < OLDEST_CARD:
        obstacle = "it is older than compute capability 7.5. Use a newer card"
    elif version.value < OLDEST_DRIVER:
        obstacle = "its driver is older than version 580. Update the driver"
    elif not find_spec("numba_cuda"):
        obstacle = f"the cuda extra is missing. Run {install_extra('cuda')}"
    return Card(name.value.decode(), size.value >> 20, obstacle)
