"""Building the shards that the store lacks. Models, not shards, are shared among the workers."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.files import write_json
from hocsearch.geometry.transforms import transform
from hocsearch.library.model import join, prepare_model
from hocsearch.library.plan import ShardPlan
from hocsearch.library.pool import map_surviving
from hocsearch.library.shards import Shard, write_shard
from hocsearch.library.sweethome import Piece
from hocsearch.progress import with_progress

CRASH = "Reading it crashed the process or ran out of memory. Export the model again."


def build_shards(folder: Path, plans: Sequence[ShardPlan], workers: int) -> None:
    tasks = [(folder, *model) for plan in plans for model in plan.models]
    with closing(map_surviving(_attempt, tasks, workers)) as attempts:
        results = with_progress(attempts, len(tasks), "Prepared {} models")
        for plan in plans:
            models, rejects = [], []
            for name, *_ in plan.models:
                result = next(results)
                if isinstance(result, Shard):
                    models.append(result)
                else:
                    rejects.append({"model": name, "reason": result or CRASH})
            if models:
                write_shard(plan.shard, join(models))
            sizes = {model.names[0]: _lengths(model) for model in models}
            write_json(plan.report, {"models": len(models), "rejects": rejects, "sizes": sizes})


def _attempt(folder: Path, name: str, up: str, piece: Piece | None) -> Shard | str:
    """The prepared model, or a reason that holds wherever the library is moved."""
    try:
        return prepare_model(folder, name, up, piece)
    except InputError as error:
        return str(error).replace(str(folder / name), name)


def _lengths(model: Shard) -> list[float]:
    """Its longest side, its diagonal, and how far it reaches from its file's origin."""
    vertices = transform(np.linalg.inv(model.unit_from_file[0]), model.arrays.vertices)
    lengths = model.size.max(), np.linalg.norm(model.size), np.linalg.norm(vertices, axis=1).max()
    return [float(f"{length:.4g}") for length in lengths]
