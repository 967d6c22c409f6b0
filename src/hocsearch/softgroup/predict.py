"""Running a network on a whole cloud, in pieces of bounded size."""

from collections.abc import Iterator

import numpy as np
import torch

from hocsearch.detect.types import Detection
from hocsearch.geometry.transforms import yaw_rotation
from hocsearch.softgroup.cloud import Cloud
from hocsearch.softgroup.grouping import propose
from hocsearch.softgroup.network import PointOutputs, SoftGroup

TILE_POINTS = 400_000  # more than nearly any ScanNet scene has
TILE_MARGIN = 1.0  # metres of context around a tile
TILE_SPAN = 100.0  # metres, which keeps a tile within the range of a grid's keys
LEAST_CLASS_SCORE = 0.001
LEAST_MASK_LOGIT = -0.5


def tiles(points: np.ndarray, members: np.ndarray) -> Iterator[np.ndarray]:
    """The members, halved across their longest axis until each part is small."""
    own = points[members]
    span = np.ptp(own, axis=0)
    if len(members) <= TILE_POINTS and span.max() <= TILE_SPAN:
        yield members
    else:
        along = own[:, span.argmax()]
        lower = along < along.min() + span.max() / 2
        yield from tiles(points, members[lower])
        yield from tiles(points, members[~lower])


def describe(network: SoftGroup, cloud: Cloud) -> PointOutputs:
    """On the CPU, with probabilities in place of logits, and averaged over the network's yaws."""
    architecture, count = network.architecture, len(cloud.points)
    widths = architecture.channels[0], len(architecture.classes), 3
    outputs = PointOutputs(*(torch.zeros(count, width) for width in widths))
    for core in tiles(cloud.points, np.arange(count)):
        low, high = cloud.points[core].min(axis=0), cloud.points[core].max(axis=0)
        near = (cloud.points >= low - TILE_MARGIN) & (cloud.points <= high + TILE_MARGIN)
        seen = np.flatnonzero(near.all(axis=1))
        tile, inner = cloud.take(seen), np.searchsorted(seen, core)
        for rotation in yaw_rotation(np.radians(architecture.yaws)):
            described = network.describe([tile.turned(rotation)])
            features, logits, offsets = (each.cpu()[inner] for each in described)
            turned_back = offsets @ offsets.new_tensor(rotation)
            for total, part in zip(
                outputs, (features, logits.softmax(1), turned_back), strict=True
            ):
                total[core] += part / len(architecture.yaws)
    return outputs


@torch.inference_mode()
def predict(network: SoftGroup, cloud: Cloud) -> tuple[list[Detection], int]:
    """The authors' output, ranked masks of the cloud's points; and the number of proposals."""
    if not len(cloud.points):
        return [], 0
    architecture = network.architecture
    features, scores, offsets = describe(network, cloud)
    shifted = cloud.points + offsets.numpy()
    proposals = propose(shifted, scores.numpy(), architecture, architecture.core_score)
    points = cloud.points @ yaw_rotation(np.radians(architecture.yaws[0])).T.astype(np.float32)
    features, candidates = features.to(network.device), []
    batch_of = np.cumsum([len(each) for each in proposals]) // TILE_POINTS
    for batch in np.unique(batch_of):
        numbers = np.flatnonzero(batch_of == batch).tolist()
        logits, ious, masks = network.refine(points, features, [proposals[n] for n in numbers])
        masks_of = (masks > LEAST_MASK_LOGIT).cpu().split([len(proposals[n]) for n in numbers])
        rows = numbers, logits.softmax(dim=1).tolist(), ious.clamp(0, 1).tolist(), masks_of
        for number, probabilities, iou, mask in zip(*rows, strict=True):
            for column, label in enumerate(architecture.things):
                if (probability := probabilities[column]) > LEAST_CLASS_SCORE:
                    kept = proposals[number][mask[:, column].numpy()]
                    if len(kept) >= architecture.least_points:
                        candidates.append(Detection(kept, [label], probability * iou[column]))
    return sorted(candidates, key=lambda each: -each.confidence), len(proposals)
