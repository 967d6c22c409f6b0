"""Error-bounded simplification by half-edge collapses, for any triangle soup.

A collapse moves a vertex onto a neighbour and so replaces its fan of faces by a smaller one. Each
face carries a bound on its distance from the original surface, to which a collapse adds the
two-sided distance between the two fans. That needs no normals and no manifold, and treats borders
like everything else. A move must also be small beside the width of its fan, so that rods thinner
than the tolerance keep their silhouette.

Lengths are in diagonals of the mesh's box.
"""

from typing import NamedTuple

import numpy as np

from hocsearch.geometry.mesh import Mesh
from hocsearch.kernels.jit import kernel, shared
from hocsearch.library.clean import LEAST_AREA, drop_unused

TOLERANCE = 0.0099  # just under the promised 1 %
STAGES = (0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)  # of the tolerance: cheap moves go first
WIDTH_SHARE = 0.15  # A move times its fan's length may be this share of the fan's area, ...
AREA_SLACK = 3e-5  # ... plus a few pixels of a view that the model fills.
LARGEST_FAN = 24  # Comparing fans takes quadratic time; a larger one waits for its rim to thin.
PROBES = 400  # points at which one face may be compared with a fan
BOUND_SHARE, BOUND_SLACK = 0.05, 2e-5  # A bound this near to a distance that occurs is tight.

Vector = tuple[float, float, float]


class Surface(NamedTuple):
    """A mesh being collapsed. Corner 3 f + k is vertex k of face f."""

    vertices: np.ndarray  # (N, 3) float64
    corners: np.ndarray  # (3 F,) the vertex at each corner; -1 in a face that is gone
    first: np.ndarray  # (N,) a corner at each vertex, or -1
    following: np.ndarray  # (3 F,) the next corner at the same vertex, or -1
    error: np.ndarray  # (F,) distance from the original surface


def simplify(mesh: Mesh) -> Mesh:
    """A mesh on some of the vertices of a `clean` one, within 1 % of its diagonal both ways."""
    vertices = mesh.vertices.astype(np.float64) - mesh.vertices.min(axis=0)
    count = len(mesh.faces)
    surface = Surface(
        np.ascontiguousarray(vertices / np.linalg.norm(vertices.max(axis=0))),
        mesh.faces.astype(np.int64).ravel(),
        np.full(len(vertices), -1),
        np.full(3 * count, -1),
        np.zeros(count),
    )
    _collapse_all(surface, TOLERANCE * np.array(STAGES))
    return drop_unused(Mesh(mesh.vertices, surface.corners[surface.corners >= 0].reshape(-1, 3)))


@kernel
def _collapse_all(surface: Surface, tolerances: np.ndarray) -> None:
    """Under each tolerance in turn, sweep over the vertices until none can move."""
    for corner, vertex in enumerate(surface.corners):
        _link(surface, corner, vertex)
    rows = np.empty((LARGEST_FAN, 3), np.int64)
    probes, pieces = np.empty((PROBES, 3 + LARGEST_FAN)), np.empty((PROBES, 3), np.int64)
    needed = np.zeros(len(surface.vertices))  # no lower tolerance lets the vertex move
    for tolerance in tolerances:
        while (needed <= tolerance).any():
            changed = np.zeros(len(needed), np.bool_)  # These wait, so that coarsening is even.
            for vertex in np.flatnonzero(needed <= tolerance):
                if changed[vertex]:
                    continue
                fan = rows[: _gather(surface, vertex, rows)]
                target, needed[vertex] = _find_move(surface, vertex, fan, tolerance, probes, pieces)
                if target >= 0:
                    _collapse(surface, vertex, target, fan, needed[vertex])
                    needed[vertex] = np.inf
                    for neighbour in fan[:, 1:].flat:
                        changed[neighbour], needed[neighbour] = True, 0.0


@shared
def _link(surface: Surface, corner: int, vertex: int) -> None:
    surface.corners[corner] = vertex
    surface.following[corner], surface.first[vertex] = surface.first[vertex], corner


@shared
def _rim(corners: np.ndarray, corner: int) -> tuple[int, int]:
    """The two other vertices of a corner's face."""
    start = corner - corner % 3
    return corners[start + (corner + 1) % 3], corners[start + (corner + 2) % 3]


@kernel
def _gather(surface: Surface, vertex: int, fan: np.ndarray) -> int:
    """Fill `fan` with rows (corner, rim vertex, rim vertex) and count them; 0 if they overflow."""
    size, previous, corner = 0, -1, surface.first[vertex]
    while corner >= 0:
        if surface.corners[corner] >= 0:
            if size == len(fan):
                return 0
            fan[size, 0] = corner
            fan[size, 1], fan[size, 2] = _rim(surface.corners, corner)
            size, previous = size + 1, corner
        elif previous < 0:  # Forget a face that is gone.
            surface.first[vertex] = surface.following[corner]
        else:
            surface.following[previous] = surface.following[corner]
        corner = surface.following[corner]
    return size


@kernel
def _find_move(
    surface: Surface,
    vertex: int,
    fan: np.ndarray,
    tolerance: float,
    probes: np.ndarray,  # scratch for `_gap`
    pieces: np.ndarray,  # likewise
) -> tuple[int, float]:
    """The nearest neighbour to move onto and the error then; or -1 and the least error seen."""
    vertices, inherited, least = surface.vertices, 0.0, np.inf
    for row in range(len(fan)):
        inherited = max(inherited, surface.error[fan[row, 0] // 3])
    rim, lengths = _neighbours(vertices, vertex, fan)
    for target in rim:
        area = _area(vertices, target, fan)
        if area == 0:
            continue
        limit = min(tolerance - inherited, (WIDTH_SHARE * area + AREA_SLACK) / lengths[-1])
        gap = _gap(vertices, vertex, target, fan, 0.0, limit, probes, pieces)
        if gap <= limit:
            gap = _gap(vertices, target, vertex, fan, gap, limit, probes, pieces)
        if gap <= limit:
            return target, inherited + gap
        least = min(least, inherited + gap)
    return -1, max(least, np.nextafter(tolerance, np.inf))


@kernel
def _collapse(surface: Surface, vertex: int, target: int, fan: np.ndarray, error: float) -> None:
    """Move a fan onto `target`. Faces that flatten, or that repeat another, go."""
    for row in range(len(fan)):
        corner, a, b = fan[row, 0], fan[row, 1], fan[row, 2]
        face = corner // 3
        if target in (a, b):
            surface.corners[3 * face : 3 * face + 3] = -1
            continue
        twin = _find_face(surface, target, a, b)
        if twin >= 0:
            surface.corners[3 * face : 3 * face + 3] = -1
            surface.error[twin] = max(surface.error[twin], error)
        else:
            _link(surface, corner, target)
            surface.error[face] = error


@shared
def _find_face(surface: Surface, a: int, b: int, c: int) -> int:
    """The face on three vertices, or -1. The shorter of a's and b's lists ends the search."""
    at_a, at_b = surface.first[a], surface.first[b]
    while at_a >= 0 and at_b >= 0:
        for corner, other in ((at_a, b), (at_b, a)):
            if _rim(surface.corners, corner) in ((other, c), (c, other)):
                return corner // 3
        at_a, at_b = surface.following[at_a], surface.following[at_b]
    return -1


@shared
def _neighbours(
    vertices: np.ndarray, vertex: int, fan: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The vertices of a fan's rim, each once, nearest first; and how far they are."""
    rim, lengths, count = np.empty(2 * len(fan), np.int64), np.empty(2 * len(fan)), 0
    for neighbour in fan[:, 1:].flat:
        if neighbour not in rim[:count]:
            edge = _minus(_at(vertices, neighbour), _at(vertices, vertex))
            slot, count = count, count + 1
            while slot and lengths[slot - 1] > _dot(edge, edge):
                rim[slot], lengths[slot] = rim[slot - 1], lengths[slot - 1]
                slot -= 1
            rim[slot], lengths[slot] = neighbour, _dot(edge, edge)
    return rim[:count], np.sqrt(lengths[:count])


@shared
def _area(vertices: np.ndarray, apex: int, fan: np.ndarray) -> float:
    """Area of the faces that join `apex` to the rim, or 0 if one of them is degenerate."""
    total, top = 0.0, _at(vertices, apex)
    for row in range(len(fan)):
        a, b = fan[row, 1], fan[row, 2]
        if apex != a and apex != b:
            normal = _cross(_minus(_at(vertices, a), top), _minus(_at(vertices, b), top))
            area = np.sqrt(_dot(normal, normal)) / 2
            if area < LEAST_AREA / 4:
                return 0.0
            total += area
    return total


@kernel
def _gap(
    vertices: np.ndarray,
    apex: int,
    other: int,
    fan: np.ndarray,
    known: float,  # a distance that is known to occur
    limit: float,
    probes: np.ndarray,  # scratch rows: a point, then its distance to each face on `other`
    pieces: np.ndarray,  # scratch rows: three rows of `probes`
) -> float:
    """An upper bound on the distance from the fan on `apex` to that on `other`, if within `limit`.

    The distance to one triangle is convex, so a piece of a face is no farther from a triangle than
    its farthest corner. Pieces are split until some triangle gives each a tight bound.
    """
    size, bound = len(fan), known
    known = max(known, _probe(vertices, _at(vertices, apex), other, fan, probes, 0))
    for row in range(size):
        if apex == fan[row, 1] or apex == fan[row, 2] or max(known, bound) > limit:
            continue
        for k in range(1, 3):
            _probe(vertices, _at(vertices, fan[row, k]), other, fan, probes, k)
        pieces[0, 0], pieces[0, 1], pieces[0, 2] = 0, 1, 2
        pending, used = 1, 3
        while pending and max(known, bound) <= limit:
            pending -= 1
            a, b, c = pieces[pending, 0], pieces[pending, 1], pieces[pending, 2]
            reach = _cover(probes, size, a, b, c)[0]
            enough = max(bound, known * (1 + BOUND_SHARE) + BOUND_SLACK)
            if reach <= enough or used == len(probes):
                bound = max(bound, reach)
            else:
                a, b, c, along = _cut(probes, size, a, b, c, enough)
                point = _between(_at(probes, a), _at(probes, b), along)
                known = max(known, _probe(vertices, point, other, fan, probes, used))
                for end in (a, b):
                    pieces[pending, 0], pieces[pending, 1], pieces[pending, 2] = end, used, c
                    pending += 1
                used += 1
    return max(known, bound)


@shared
def _probe(
    vertices: np.ndarray, point: Vector, apex: int, fan: np.ndarray, probes: np.ndarray, slot: int
) -> float:
    """Note a point and its distance to each face on `apex` in `probes`; return the least."""
    probes[slot, 0], probes[slot, 1], probes[slot, 2] = point
    nearest, top = np.inf, _at(vertices, apex)
    for row in range(len(fan)):
        a, b, distance = fan[row, 1], fan[row, 2], np.inf
        if apex != a and apex != b:
            distance = np.sqrt(_squared_distance(point, top, _at(vertices, a), _at(vertices, b)))
        probes[slot, 3 + row], nearest = distance, min(nearest, distance)
    return nearest


@shared
def _cover(probes: np.ndarray, size: int, a: int, b: int, c: int) -> tuple[float, int]:
    """The least distance within which one face has three probes, and that face's column."""
    least, best = np.inf, 3
    for column in range(3, 3 + size):
        reach = max(probes[a, column], probes[b, column], probes[c, column])
        if reach < least:
            least, best = reach, column
    return least, best


@shared
def _cut(
    probes: np.ndarray, size: int, a: int, b: int, c: int, enough: float
) -> tuple[int, int, int, float]:
    """Where to split a piece: its corners, those of the edge to cut first, and how far along."""
    worst, longest, cut, halving = enough, 0.0, (a, b, c, -1.0), (a, b, c, 0.5)
    for start, end, third in ((a, b, c), (b, c, a), (c, a, b)):
        edge = _minus(_at(probes, end), _at(probes, start))
        if _dot(edge, edge) > longest:
            longest, halving = _dot(edge, edge), (start, end, third, 0.5)
        reach = _cover(probes, size, start, end, end)[0]
        if reach > worst:  # No face covers this edge: cut where the next face becomes nearer.
            near = _cover(probes, size, start, start, start)[1]
            far = _cover(probes, size, end, end, end)[1]
            ahead = probes[start, far] - probes[start, near] + BOUND_SLACK / 2
            behind = probes[end, near] - probes[end, far] + BOUND_SLACK / 2
            worst, cut = reach, (start, end, third, ahead / (ahead + behind))
    return cut if cut[3] >= 0 else halving


@shared
def _squared_distance(point: Vector, a: Vector, b: Vector, c: Vector) -> float:
    """From a point to a triangle: to an edge that the point lies beyond, or else to the plane."""
    normal = _cross(_minus(b, a), _minus(c, a))
    nearest = np.inf
    for start, end in ((a, b), (b, c), (c, a)):
        if _dot(_cross(_minus(end, start), _minus(point, start)), normal) < 0:
            offset = _minus(point, _between(start, end, _along(point, start, end)))
            nearest = min(nearest, _dot(offset, offset))
    if nearest < np.inf:
        return nearest
    return _dot(_minus(point, a), normal) ** 2 / _dot(normal, normal)


@shared
def _along(point: Vector, start: Vector, end: Vector) -> float:
    """Where a segment comes nearest to a point, from 0 at its start to 1 at its end."""
    edge = _minus(end, start)
    return min(max(_dot(_minus(point, start), edge) / _dot(edge, edge), 0.0), 1.0)


@shared
def _at(vertices: np.ndarray, row: int) -> Vector:
    return vertices[row, 0], vertices[row, 1], vertices[row, 2]


@shared
def _between(a: Vector, b: Vector, t: float) -> Vector:
    return a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1]), a[2] + t * (b[2] - a[2])


@shared
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@shared
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@shared
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
