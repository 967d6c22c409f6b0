"""The paper's losses (Vu et al. 2022, equations 1, 2 and 4 to 6), in its two stages."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from hocsearch.softgroup.examples import IGNORED, Example
from hocsearch.softgroup.grouping import propose
from hocsearch.softgroup.network import SoftGroup

MOST_PROPOSALS = 200
POSITIVE_IOU = 0.5


def joined(batch: list[Example]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points, classes and instances of the whole batch. Instances count from 1; 0 is none."""
    starts = np.cumsum([1] + [each.instance.max() + 1 for each in batch])
    instance = [
        np.where(each.instance < 0, 0, each.instance + start)
        for each, start in zip(batch, starts, strict=False)
    ]
    points = np.concatenate([each.cloud.points for each in batch])
    return points, np.concatenate([each.classes for each in batch]), np.concatenate(instance)


def point_losses(network: SoftGroup, batch: list[Example]) -> dict[str, Tensor]:
    points, classes, instance = joined(batch)
    outputs = network.describe([each.cloud for each in batch])
    sums = np.stack([np.bincount(instance, axis) for axis in points.T], axis=1)
    middles = sums / np.bincount(instance).clip(1)[:, None]
    tensor = outputs.offsets.new_tensor
    errors = (outputs.offsets - tensor(middles[instance] - points)).abs().sum(dim=1)
    truth = tensor(classes, dtype=torch.long)
    return {
        "semantic": F.cross_entropy(outputs.classes, truth, ignore_index=IGNORED),
        "offset": errors @ tensor(instance > 0) / int(np.count_nonzero(instance)),
    }


def best_overlap(instance: np.ndarray, sizes: np.ndarray) -> tuple[int, float]:
    """Which instance a set of points, given by their instances, has the highest IoU with."""
    common = np.bincount(instance, minlength=len(sizes))
    ious = common[1:] / (len(instance) + sizes - common)[1:].clip(1)
    return int(ious.argmax()) + 1, float(ious.max())


def proposal_losses(
    network: SoftGroup, batch: list[Example], rng: np.random.Generator
) -> dict[str, Tensor]:
    """Empty if the backbone proposes too little to normalise over."""
    architecture, (points, classes, instance) = network.architecture, joined(batch)
    with torch.no_grad():
        features, logits, offsets = network.describe([each.cloud for each in batch])
    shifted, scores = points + offsets.cpu().numpy(), logits.softmax(dim=1).cpu().numpy()
    proposals, start = [], 0
    for each in batch:
        own = slice(start, start + len(each.classes))
        proposals += [start + found for found in propose(shifted[own], scores[own], architecture)]
        start = own.stop
    proposals = proposals[:MOST_PROPOSALS]
    if len(proposals) < 2:
        return {}
    outputs = network.refine(points, features, proposals, rng)

    sizes, column_of = np.bincount(instance), np.zeros(instance.max() + 1, int)
    column_of[instance] = classes - len(architecture.stuff)
    tensor, columns = features.new_tensor, np.full(len(proposals), len(architecture.things))
    mask = iou = tensor(0.0)
    positives = positive_points = 0
    masks = outputs.masks.split([len(members) for members in proposals])
    for number, members in enumerate(proposals):
        match, overlap = best_overlap(instance[members], sizes)
        if overlap >= POSITIVE_IOU:
            column = columns[number] = column_of[match]
            logit, truth = masks[number][:, column], tensor(instance[members] == match)
            mask = mask + F.binary_cross_entropy_with_logits(logit, truth, reduction="sum")
            _, reached = best_overlap(instance[members[(logit > 0).cpu().numpy()]], sizes)
            iou = iou + (outputs.ious[number, column] - reached) ** 2
            positives, positive_points = positives + 1, positive_points + len(members)
    return {
        "class": F.cross_entropy(outputs.classes, tensor(columns, dtype=torch.long)),
        "mask": mask / (positive_points + 1),
        "iou": iou / (positives + 1),
    }
