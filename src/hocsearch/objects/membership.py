"""Which of a scan's vertices belong to which object, given only their boxes.

Floor and walls belong to none. A smooth patch belongs to a box that holds most of it, which leaves
out a table top that passes over a chair. What several boxes claim goes to the object that it is
joined to, along the surface.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import block_array, coo_array, csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.grid import members
from hocsearch.objects.patches import Patches
from hocsearch.objects.surface import FLOOR_BAND, LEVEL, Surface
from hocsearch.objects.walls import AROUND, walls_near
from hocsearch.scan.tiles import TiledPoints

MARGIN = 0.03  # metres by which an object may stick out of any box
ROUGH_MARGIN = 0.09  # and the further share of its size, if the box is only a rough bound
MOSTLY = 0.7  # share of a patch's area
TRIM = 0.06  # metres from a wall or the floor within which a patch is skirting, a frame or a rug
PLANE_AREA = 0.3  # square metres from which a patch can be a plane shared with a neighbour
FLUSH_AREA = 0.25  # share of a box's side that such a plane must fill
FLUSH_HEIGHT = 0.12  # metres within which that plane must end at the box's top
CORE = 0.6  # share of a box's width and depth that is not its rim
CENTRAL = 0.3  # share of a piece that must lie there, if it also hangs on something else
START_COST = 0.3  # metres of path per metre of a box's radius, and of distance from its middle
CREASE_COST = 0.1  # metres added to a path along the surface when it enters another patch


def assign_vertices(
    surface: Surface, boxes: Sequence[Box], oriented: Sequence[bool]
) -> list[np.ndarray]:
    patches = surface.patches
    patch_areas = np.bincount(patches.patch, patches.areas)
    tiles, paths, claims = TiledPoints(patches.points), _paths(patches), []
    for box, tight in zip(boxes, oriented, strict=True):
        around = tiles.within(box, AROUND + ROUGH_MARGIN * box.size)
        claimed, ground = _claim(
            patches, patch_areas, around, box, tight, surface.floor_height(box)
        )
        graph = paths[around][:, around].tocoo()
        claims.append(around[claimed & ~_intruders(patches, around, graph, box, claimed, ground)])
    return members(_settle(patches, paths, claims, boxes)[patches.node], len(boxes))


def _claim(
    patches: Patches,
    patch_areas: np.ndarray,
    around: np.ndarray,
    box: Box,
    oriented: bool,
    floor: float | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Which of the nodes around a box could belong to its object, and which lie on the ground."""
    points, normals = patches.points[around], patches.normals[around]
    patch, areas = patches.patch[around], patches.areas[around]

    def mostly(chosen: np.ndarray) -> np.ndarray:
        return (np.bincount(patch, areas * chosen, len(patch_areas)) > MOSTLY * patch_areas)[patch]

    inside = box.contains(points, MARGIN + (0 if oriented else ROUGH_MARGIN * box.size))
    held = inside & mostly(inside)
    room, ground = np.zeros((2, len(around)), dtype=bool)
    for wall in walls_near(box, points, normals, areas, ~inside):
        distance = points[:, :2] @ wall[:2] + wall[2]
        gap = np.abs(distance)
        depth = np.quantile(gap[held], 0.75) if held.any() else np.inf  # A television has little.
        trim = np.clip(depth / 2, TRIM / 4, TRIM)
        facing = np.abs(normals[:, :2] @ wall[:2]) > 0.7
        cuts_through = areas[held & (distance < -2 * TRIM)].sum() > areas[held].sum() / 50
        near = gap < trim / 2
        room |= mostly(near & facing) if cuts_through else near | mostly(gap < trim)
    if floor is not None:
        level, height = np.abs(normals[:, 2]) > LEVEL, points[:, 2] - floor
        ground = height < 2 * TRIM
        room |= (height < np.where(level, 1, 0.5) * FLOOR_BAND) | mostly(level & (height < TRIM))
    reach = MARGIN + (0 if oriented else 2 * ROUGH_MARGIN * box.size)
    claimed = mostly(inside) & box.contains(points, reach) & ~room
    within = box.contains(points, MARGIN) & ~room
    top = box.corners[:, 2].max()
    for shared in np.unique(patch[within & ~claimed & (patch_areas[patch] > PLANE_AREA)]):
        on_it = patch == shared
        normal = normals[on_it & within][np.count_nonzero(on_it & within) // 2]
        side = np.abs(normal @ box.rotation) @ (box.size.prod() / box.size)
        filled, end = areas[on_it & within].sum(), points[on_it, 2].max()
        higher = areas[claimed & (points[:, 2] > end)].sum()
        if filled > FLUSH_AREA * side and abs(end - top) < FLUSH_HEIGHT and higher < filled / 4:
            claimed |= on_it & within  # one of two desks pushed together, or of a row of cabinets
    return claimed, ground


def _intruders(
    patches: Patches,
    nodes: np.ndarray,
    graph: coo_array,
    box: Box,
    claimed: np.ndarray,
    ground: np.ndarray,
) -> np.ndarray:
    """Pieces that hang on something outside and keep to the box's rim or look like a wall, and
    loose scraps on the floor at the rim, such as a neighbour's foot."""
    unit = box.local(patches.points[nodes]) / box.size
    a, b = graph.coords

    def pieces(joined: np.ndarray) -> np.ndarray:
        joined = joined & claimed[a] & claimed[b]
        edges = coo_array((graph.data[joined], (a[joined], b[joined])), shape=graph.shape)
        return connected_components(edges, directed=False)[1]

    def area(piece: np.ndarray, part: np.ndarray) -> np.ndarray:  # of each node's piece
        return np.bincount(piece, patches.areas[nodes] * (part & claimed))[piece]

    core = (np.abs(unit[:, :2]) < CORE / 2).all(axis=1)
    scraps = area(pieces(np.ones(len(a), dtype=bool)), core | ~ground) == 0
    piece = pieces(~(ground[a] & ground[b]))  # The floor's remains join nothing.
    border = (claimed[a] != claimed[b]) & ~ground[a] & ~ground[b]
    hanging = np.isin(piece, piece[np.where(claimed[a], a, b)[border]])
    whole = area(piece, claimed)
    at_rim = area(piece, core) < CENTRAL * whole
    sheer = area(piece, np.abs(patches.normals[nodes, 2]) > 0.5) < whole / 10
    tall = (area(piece, unit[:, 2] < 0) > 0) & (area(piece, unit[:, 2] > 0.3) > 0)
    foreign = scraps | (hanging & (at_rim | (sheer & tall)))
    rest = patches.areas[nodes][claimed & ~foreign].sum()
    return foreign & (whole < 2 * rest)  # unless little else is there


def _settle(
    patches: Patches, paths: csr_array, claims: list[np.ndarray], boxes: Sequence[Box]
) -> np.ndarray:
    """Each node's object, or -1: the one with the shortest path to it from an uncontested node.

    A path may also start at a contested node, for a price that is least at the middle of a small
    box, so that a stool wholly under a table keeps its points.
    """
    count = len(patches.points)
    claimants = np.bincount(np.concatenate(claims), minlength=count)
    owner, nearest = np.full(count, -1), np.full(count, np.inf)
    for index, (nodes, box) in enumerate(zip(claims, boxes, strict=True)):
        off_center = np.linalg.norm(box.local(patches.points[nodes])[:, :2], axis=1)
        price = START_COST * (np.linalg.norm(box.size) / 2 + off_center)
        starts = coo_array([np.where(claimants[nodes] > 1, price, np.finfo(float).tiny)])
        graph = block_array([[coo_array((1, 1)), starts], [None, paths[nodes][:, nodes]]])
        distance = dijkstra(graph, directed=False, indices=0)[1:]
        wins = distance < nearest[nodes]
        owner[nodes[wins]], nearest[nodes[wins]] = index, distance[wins]
    return owner


def _paths(patches: Patches) -> csr_array:
    a, b = patches.edges.T
    length = np.linalg.norm(patches.points[a] - patches.points[b], axis=1)
    cost = length + CREASE_COST * (patches.patch[a] != patches.patch[b])
    return csr_array((cost, (a, b)), shape=(len(patches.points),) * 2)
