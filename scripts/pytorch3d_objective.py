"""The render-and-compare objective (equations 5 to 8) and its pose gradient, on PyTorch3D.

    python pytorch3d_objective.py CASES.npz RESULTS.json

It runs in envs/pytorch3d.yaml, on one CPU thread, and shares no code with hocsearch. For object O
and its candidate C, both counted from 0, CASES.npz holds these arrays. Lengths are in metres.

    candidates         (objects,) how many each object has
    weights            (4,) of the scan, sensor, silhouette and chamfer terms
    O/pixel_from_scan  (V, 3, 4) to (x z, y z, z); the first pixel's centre is (0, 0)
    O/scan, O/sensor   (V, H, W) depth; 0 = missing
    O/background       (V, H, W) depth of the scan without the object; never 0
    O/points           (P, 3) on the object
    O/C/vertices, O/C/faces, O/C/samples   the model, in the unit box
    O/C/pose           (4, 4) scan_from_unit

RESULTS.json has, for each object and candidate, the loss, the gradient, and the CPU seconds of the
loss alone and of both. The nine parameters are a shift, a change of size (metres) and a rotation
vector (radians), all along the pose's own axes and about its centre.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np

try:
    import pytorch3d
    import torch
    from pytorch3d.ops import knn_points
    from pytorch3d.renderer.mesh import rasterize_meshes
    from pytorch3d.structures import Meshes
    from pytorch3d.transforms.so3 import hat
except ImportError as error:
    sys.exit(
        f"Error: {sys.executable} cannot import PyTorch3D ({error}). Run Snakemake with "
        "--sdm conda, or set pytorch3d.python to the python of envs/pytorch3d.yaml."
    )

NEAR = 0.05  # metres; nothing closer to a camera is drawn


def placed(points, pose, step):
    """Points of the unit box, in the scan once the pose has taken a step."""
    size = pose[:3, :3].norm(dim=0)
    axes = pose[:3, :3] / size
    turn = torch.matrix_exp(hat(step[None, 6:])[0])
    return ((points * (size + step[3:6])) @ turn.T + step[:3]) @ axes.T + pose[:3, 3]


def render(vertices, faces, pixel_from_scan, shape):
    """(V, H, W) depth, negative where nothing is hit."""
    height, width = shape
    xyz = vertices @ pixel_from_scan[:, :, :3].mT + pixel_from_scan[:, None, :, 3]
    depth = xyz[..., 2:]
    # PyTorch3D's x points left and its y up, and the image's shorter side spans [-1, 1].
    centre = torch.tensor([width - 1, height - 1]) / 2
    ndc = (centre - xyz[..., :2] / depth) * 2 / min(shape)
    meshes = Meshes(torch.cat([ndc, depth], dim=-1), faces.expand(len(xyz), -1, -1))
    return rasterize_meshes(
        meshes, (height, width), faces_per_pixel=1, perspective_correct=True, z_clip_value=NEAR
    )[1][..., 0]


def depth_error(replaced, measured):
    valid = measured > 0
    return ((replaced - measured).abs() * valid).sum((1, 2)) / valid.sum((1, 2)).clamp(min=1)


def objective(seen, model, weights, step):
    scan, background = seen["scan"], seen["background"]
    vertices, samples = (placed(model[key], model["pose"], step) for key in ("vertices", "samples"))
    depth = render(vertices, model["faces"], seen["pixel_from_scan"], scan.shape[1:])
    silhouette, mask = (depth > 0) & (depth < background), (scan > 0) & (scan < background)
    replaced = torch.where(silhouette, depth, background)
    mismatch = (silhouette ^ mask).sum((1, 2)) / (silhouette | mask).sum((1, 2)).clamp(min=1)
    chamfer = knn_points(seen["points"][None], samples[None]).dists.clamp(min=1e-14).sqrt()
    terms = depth_error(replaced, scan), depth_error(replaced, seen["sensor"]), mismatch, chamfer
    return weights @ torch.stack([term.mean() for term in terms])


def evaluate(seen, model, weights):
    step = torch.zeros(9, requires_grad=True)
    start = time.process_time()
    loss = objective(seen, model, weights, step)
    loss_seconds = time.process_time() - start
    loss.backward()
    return {
        "loss": loss.item(),
        "gradient": step.grad.tolist(),
        "loss_seconds": loss_seconds,
        "gradient_seconds": time.process_time() - start,
    }


def tensors(cases, prefix):
    """The arrays directly under a prefix."""
    names = {key: key.rpartition("/") for key in cases}
    arrays = {name: cases[key] for key, (folder, _, name) in names.items() if folder == prefix}
    return {
        name: torch.as_tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else torch.long)
        for name, array in arrays.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", type=Path)
    parser.add_argument("results", type=Path)
    given = parser.parse_args()
    torch.set_num_threads(1)
    with np.load(given.cases) as cases:
        weights, objects = tensors(cases, "")["weights"], []
        for index, count in enumerate(cases["candidates"]):
            seen = tensors(cases, str(index))
            models = (tensors(cases, f"{index}/{candidate}") for candidate in range(count))
            objects.append([evaluate(seen, model, weights) for model in models])
    name = f"PyTorch3D {pytorch3d.__version__} on torch {torch.__version__}"
    partial = given.results.with_name(f".{given.results.name}")
    partial.write_text(json.dumps({"renderer": name, "objects": objects}, indent=1) + "\n")
    partial.replace(given.results)


if __name__ == "__main__":
    main()
