"""The objects of a scan, by SoftGroup."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from hocsearch.detect.distinct import distinct
from hocsearch.detect.types import Detection, Detections, Found
from hocsearch.neural.runtime import torch_device, torch_threads
from hocsearch.scan.types import Scan
from hocsearch.softgroup.checkpoint import SHIPPED, load_network
from hocsearch.softgroup.cloud import nearest, resample
from hocsearch.softgroup.grouping import components
from hocsearch.softgroup.predict import predict

REACH = 0.1  # metres from a vertex to the point whose masks it shares
GAP = 0.15  # metres of empty space that cut a fragment off from its mask
LEAST_FRAGMENT = 0.15  # share of a mask's largest part, for a fragment to stay


def segment(scan: Scan, checkpoint: Path | None, device: str, threads: int) -> Detections:
    """Without a checkpoint, the shipped model is used."""
    return segmentation(scan, checkpoint, device, threads).distinct


def segmentation(scan: Scan, checkpoint: Path | None, device: str, threads: int) -> Found:
    network = load_network(checkpoint or SHIPPED).to(torch_device(device))
    source = f"SoftGroup ({checkpoint.name if checkpoint else 'the small shipped model'})"
    if network.architecture.colored and scan.colors is None:
        source += ", which expects colour but was given grey"
    cloud, vertices = resample(scan, network.architecture)
    with torch_threads(threads):
        candidates, proposals = predict(network, cloud)
    index = np.arange(len(vertices))
    vertices_of = csr_array(
        (np.ones(len(index), bool), (nearest(cloud.points, vertices, REACH), index)),
        (len(cloud.points) + 1, len(index)),
    )

    def on_scan(detections: Detections) -> Detections:
        mapped = (
            replace(each, vertices=np.sort(vertices_of[each.vertices].indices))
            for each in detections.found
        )
        return replace(detections, found=[each for each in mapped if len(each.vertices)])

    counts = {"points": len(cloud.points), "proposals": proposals, "masks": len(candidates)}
    ranked = Detections(source, candidates, counts)
    few = distinct(ranked)
    few = replace(few, found=[without_strays(each, cloud.points) for each in few.found])
    return Found(on_scan(few), on_scan(ranked))


def without_strays(detection: Detection, points: np.ndarray) -> Detection:
    """A few far points hardly change a mask's IoU, but they bloat its box."""
    part = components(points[detection.vertices], GAP)
    sizes = np.bincount(part)
    return replace(
        detection, vertices=detection.vertices[sizes[part] >= LEAST_FRAGMENT * sizes.max()]
    )
