"""A tree on disk: one pickle of plain arrays, which is read without running any code from it."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from hocsearch.errors import InputError
from hocsearch.files import atomic, check_format
from hocsearch.tree.nodes import NONE, Tree

FORMAT = 1
PROTOCOL = 5  # Under it NumPy pickles a contiguous array with only the names below.
ALLOWED = {("numpy", "dtype"), ("numpy._core.numeric", "_frombuffer")}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not plain data")
        return super().find_class(module, name)


def write_tree(path: Path, tree: Tree) -> None:
    stored = {
        "format": FORMAT,
        "parent": np.array(tree.parent, np.int32),
        "model": np.array(tree.model, np.int32),
        "properties": {name: np.array(row, np.int32) for name, row in tree.properties.items()},
    }
    with atomic(path) as partial:
        partial.write_bytes(pickle.dumps(stored, PROTOCOL))


def read_tree(path: Path) -> Tree:
    try:
        with path.open("rb") as file:
            stored = _ArrayUnpickler(file).load()
        check_format(path, stored["format"], FORMAT)
        tree = Tree(stored["parent"], stored["model"], stored["properties"])
        _check(tree)
    except InputError:
        raise
    except Exception as error:  # A damaged pickle can raise almost anything.
        raise InputError(
            f"Cannot read the HOC-Tree {path}: {error}. Delete it and prepare the library again."
        ) from error
    return tree


def _check(tree: Tree) -> None:
    nodes = np.arange(len(tree.parent))
    columns = [tree.parent, tree.model, *tree.properties.values()]
    if not (
        all(column.dtype == np.int32 and column.shape == nodes.shape for column in columns)
        and tree.parent[0] == NONE
        and (tree.parent[1:] >= 0).all()
        and (tree.parent < nodes).all()
        and (tree.model[tree.leaves] >= 0).all()
    ):
        raise ValueError("its arrays do not form a tree of models")
