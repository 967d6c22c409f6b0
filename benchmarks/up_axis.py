"""How often `library.up: auto` is right: python benchmarks/up_axis.py LIBRARY [--each]

The models of a library whose up axis is the customary one, or is stated, are saved again in other
formats and with other axes up. Prints the percentages of models that are read right, that stop the
run or are left out, and that are read wrong.
"""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import trimesh

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import UP_ROTATIONS, affine, transform, upright_from
from hocsearch.library.axes import with_up_axes
from hocsearch.library.catalog import list_models
from hocsearch.library.clean import read_clean
from hocsearch.library.plan import path_hash

CASES = ("obj", "y"), ("obj", "z"), ("stl", "y"), ("ply", "-x"), ("glb", "z")
CASES += ("ply", "yz"), ("ply", "yzzzzzz")  # Models take these axes in turn.


def upright_models(folder, most):
    """Each model's category and its mesh with Z up: all of them, or an arbitrary `most`."""
    entries = [entry for entry in list_models(folder, None) if not entry.problem]
    for entry in sorted(entries, key=path_hash)[:most]:
        vertices, faces = read_clean(folder / entry.path)
        turn = np.reshape(entry.piece.rotation, (3, 3)) if entry.piece else np.eye(3)
        vertices = transform(upright_from(entry.up or entry.usual_up) @ affine(turn), vertices)
        if entry.piece:
            vertices = vertices / np.maximum(np.ptp(vertices, axis=0), 1e-9) * entry.piece.size
        yield entry.category, Mesh(vertices, faces)


def outcomes(models, suffix, ups):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOCSEARCH_CACHE"] = f"{scratch}/store"
        library, truth = Path(scratch, "library"), {}
        library.mkdir()
        for number, (vertices, faces) in enumerate(models):
            up = ups if ups in UP_ROTATIONS else ups[number % len(ups)]
            truth[f"{number}.{suffix}"] = up
            mesh = trimesh.Trimesh(transform(upright_from(up).T, vertices), faces, process=False)
            mesh.export(library / f"{number}.{suffix}")
        try:
            entries, _ = with_up_axes(library, list_models(library, None), "auto", 1)
        except InputError:
            return Counter(open=len(models))
    return Counter(
        "right" if e.up == truth[e.path] else "wrong" if e.up else "open" for e in entries
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--models", type=int, default=48, help="how many to take")
    parser.add_argument("--each", action="store_true", help="each category as a library of its own")
    args = parser.parse_args()
    libraries = {}
    for category, mesh in upright_models(args.library, args.models):
        libraries.setdefault(category if args.each else "", []).append(mesh)
    for suffix, ups in CASES:
        counts = sum((outcomes(models, suffix, ups) for models in libraries.values()), Counter())
        shares = (f"{counts[key] / counts.total():.0%} {key}" for key in ("right", "open", "wrong"))
        print(f"{suffix.upper()} with {ups.upper()} up: {', '.join(shares)}", flush=True)
