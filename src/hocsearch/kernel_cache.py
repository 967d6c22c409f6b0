"""Makes Numba's disk cache safe for jobs that compile at the same moment.

Numba numbers a kernel's files in the order in which it saves them. Two jobs with different
argument types or processors can take the same number, and one then loads the other's machine code.
Here a file is named after what it holds, and is in place before the index names it. A lost update
of the index, or a damaged file, only costs a compilation.

Each process of a job imports this module, since NUMBA_CACHE_LOCATOR_CLASSES names its locator.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

from numba.core import caching
from numba.core.registry import CPUDispatcher

from hocsearch import store

KIND = "kernels"  # their folder in the store
UNREADABLE = OSError, EOFError, pickle.UnpicklingError


class StoreLocator(caching.InTreeCacheLocator):
    """For a read-only installation. A cluster's nodes can write to the store, if not to a home."""

    def get_cache_path(self) -> str:
        return str(store.root() / KIND / self.get_suitable_cache_subpath(self._py_file))


def make_safe(module: ModuleType) -> None:
    """`module` is Numba's `caching`, or numba-cuda's copy of it."""
    files = module.IndexDataCacheFile
    files.save = _save
    files._load_index = _forgiving(files._load_index, {})
    files._load_data = _forgiving(files._load_data, None)


def load_kernels() -> None:
    """Load what is on disk of the kernels that have been imported, and compile nothing."""
    modules = [
        module for name, module in list(sys.modules.items()) if name.startswith("hocsearch.")
    ]
    values = [value for module in modules for value in vars(module).values()]
    for kernel in {value for value in values if isinstance(value, CPUDispatcher)}:
        for signature, *_ in kernel._cache._cache_file._load_index():
            if signature not in kernel.overloads and (
                loaded := kernel._cache.load_overload(signature, kernel.targetctx)
            ):
                kernel.targetctx.insert_user_function(
                    loaded.entry_point, loaded.fndesc, [loaded.library]
                )
                kernel.add_overload(loaded)


def _save(files: Any, key: Any, data: Any) -> None:
    content = store.key(repr(key), repr(files._source_stamp), files._version)
    name = f"{files._index_name}.{content}.nbc"
    with suppress(OSError):  # The job has its kernel, even if the disk is full.
        files._save_data(name, data)
        files._save_index(files._load_index() | {key: name})


def _forgiving(load: Callable[..., Any], missing: Any) -> Callable[..., Any]:
    def attempt(*arguments: Any) -> Any:
        with suppress(*UNREADABLE):
            return load(*arguments)
        return missing

    return attempt


make_safe(caching)
