"""Standing each model on what carries it: another model, the floor or a wall."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.geometry.transforms import transform
from hocsearch.library.categories import UNCATEGORIZED, kind_of
from hocsearch.objects.surface import LEVEL
from hocsearch.scene.bodies import UP, Body, reach
from hocsearch.scene.evidence import Evidence, best_of, remembered
from hocsearch.scene.separation import NUDGES, separate
from hocsearch.search.prior import LEGS, RESTING, STANDING

TOUCHING = 0.025  # metres of gap that are noise, whatever else the scan shows there
TO_HOST, TO_WALL = 0.15, 0.12  # metres of gap that may be closed
SUNK = 0.1  # metres by which a model may be lifted out of its host
STEP, HALVINGS = 0.01, 5  # metres between the heights that are tried; then to 0.3 mm
RECONSIDER = 0.05  # metres to the floor, from which another model may fit better once there
HEIGHTENED = -0.12, -0.07, -0.03, 0.03, 0.07  # metres: its top may then follow, as a bed's must
EMPTY = 0.25  # of the space under a model, seen to be empty, from which it does not go on there
AROUND = 0.06  # metres round a model's base in which a surface may carry it
SECTORS, PROPPED = 16, 5  # of that rim; and in how many such a surface must be seen


def settle(bodies: Sequence[Body]) -> None:
    """Set each body's placement and support from the ground up, and what it still crosses."""
    known = [floor for body in bodies if (floor := body.evidence.target.floor) is not None]
    usual = float(np.median(known)) if known else None
    bodies = sorted(bodies, key=lambda body: body.placed.pose[2, 3] - reach(body.placed.pose)[2])
    poses = np.array([body.placed.pose for body in bodies]).reshape(-1, 4, 4)
    centers, reaches = poses[:, :3, 3], reach(poses) + NUDGES[-1]
    nearby, lower = {}, {}
    for n, body in enumerate(bodies):
        near = (np.abs(centers - centers[n]) < reaches + reaches[n]).all(axis=1)
        lower[body] = list(compress(bodies, near[:n]))
        nearby[body] = [other for other in compress(bodies, near) if other is not body]

    def stand(body: Body) -> None:
        if body.support in (None, "object"):
            floor = body.evidence.target.floor
            _stand(body, usual if floor is None else floor, lower[body])

    for body in bodies:
        stand(body)
    # What stands on the floor comes first, while the things on it can still follow.
    grounded = [body for body in bodies if body.support == "floor"]
    beside = {body: [n for n in nearby[body] if n.support == "floor"] for body in grounded}
    moved = separate(beside, (), stand)
    for body in bodies:
        if moved.intersection(lower[body]):
            stand(body)
    separate(nearby, beside, stand)
    for body, others in nearby.items():
        body.crossed = [other for other in others if body.hits(other)]


def _stand(body: Body, floor: float | None, lower: Sequence[Body]) -> None:
    body.support = body.host = None
    body.placed = body.out_of_walls().placed
    if floor is None or body.bottom > floor + TOUCHING:
        rests = [(level, host) for host in lower if (level := _rest(body, host)) is not None]
        if rests:
            level, host = max(rests, key=lambda rest: rest[0])
            if not _is_propped(body, level, host):
                body.placed, body.support, body.host = (
                    body.with_bottom(level).placed,
                    "object",
                    host,
                )
            return
    ground(body, floor)
    if body.support:
        body.placed = body.out_of_walls().placed
    else:
        _hang(body)


def _hang(body: Body) -> None:
    gaps = body.wall_gaps
    if gaps.min(initial=np.inf) > TO_WALL or _is_propped(body, body.bottom - TO_HOST, None):
        return
    if hung := (body.against(int(gaps.argmin())) if gaps.min() > 0 else body):
        body.placed, body.support = hung.placed, "wall"


def ground(body: Body, floor: float | None) -> None:
    """Bring its base to the floor if that is near, or if its lower part may have gone unscanned."""
    if floor is None or not _belongs_on(body, floor):
        return
    options = [body.with_bottom(floor).placed]
    if not body.sized and abs(body.bottom - floor) > RECONSIDER:
        options += [body.at(spare).with_bottom(floor).placed for spare in body.spares]
        if not body.rigid:
            options += [body.at(options[0]).reaching(UP, metres).placed for metres in HEIGHTENED]
        options = [options[remembered(best_of, body.evidence, options)]]
    body.placed, body.support = options[0], "floor"


def _belongs_on(body: Body, floor: float) -> bool:
    evidence, gap, height = body.evidence, body.bottom - floor, body.box.size[2]
    names = evidence.pool.categories[body.placed.model], evidence.target.label or ""
    has_legs = kind_of(names[names[0] == UNCATEGORIZED]) in STANDING
    if gap < RESTING:
        scanned_above = evidence.target.box.corners[:, 2].max() > floor  # or it is another level's
        return scanned_above and (has_legs or not _is_propped(body, floor, None))
    if body.rigid or gap > LEGS or _is_propped(body, floor, None):
        return False
    return has_legs or (gap < height and not remembered(_hangs, evidence, body.placed.pose, gap))


def _hangs(evidence: Evidence, pose: np.ndarray, gap: float) -> bool:
    """Whether the space between a box and the floor was seen to be empty."""
    spots = np.random.default_rng(0).uniform(-0.5, 0.5, (256, 3))
    column = transform(pose, spots * [1, 1, 0] - UP / 2) - UP * gap * (spots[:, 2:] + 0.5)
    return bool(evidence.seen_empty(column).mean() > EMPTY)


def _rest(body: Body, host: Body) -> float | None:
    """The height, near that of the body's base, at which it would come to rest on the host."""
    box, bottom = host.box, body.bottom
    if (np.abs(box.local(body.box.center)[:2]) > box.size[:2] / 2).any():
        return None

    def blocked(height: float) -> bool:
        return body.with_bottom(height).hits(host)

    free = next((at for at in np.arange(bottom, bottom + SUNK, STEP) if not blocked(at)), None)
    if free is None:
        return None
    stop = next(filter(blocked, np.arange(free - STEP, bottom - TO_HOST, -STEP)), None)
    if stop is None:
        return None
    free = stop + STEP
    for _ in range(HALVINGS):
        middle = (free + stop) / 2
        free, stop = (free, middle) if blocked(middle) else (middle, stop)
    return float(free)


def _is_propped(body: Body, level: float, host: Body | None) -> bool:
    """Whether the scan shows a level surface of something else between its base and this level."""
    if body.bottom < level + TOUCHING:
        return False
    tiles, box = body.evidence.context.scan.tiles, body.box
    vertices, faces = tiles.part(tiles.near(box, np.array([AROUND, AROUND, body.bottom - level])))
    heights = vertices[faces[:, 0], 2]
    faces = faces[(heights > level + TOUCHING) & (heights < body.bottom + 2 * TOUCHING)]
    for owner in (body, host) if host else (body,):
        faces = faces[~np.isin(faces[:, 0], owner.evidence.target.vertices)]
    normals = area_vectors(Mesh(vertices, faces))
    points = vertices[faces[np.abs(normals[:, 2]) > LEVEL * np.linalg.norm(normals, axis=1), 0]]
    plan = box.local(points)[:, :2] / (box.size[:2] + 2 * AROUND)
    plan = plan[(np.abs(plan) < 0.5).all(axis=1)]
    sectors = np.floor(np.arctan2(plan[:, 1], plan[:, 0]) * SECTORS / (2 * np.pi))
    return len(np.unique(sectors)) >= PROPPED
