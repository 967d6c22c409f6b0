"""Building the shards that the store lacks. Models, not shards, are shared among the workers."""

import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from hocsearch.errors import InputError
from hocsearch.files import write_json
from hocsearch.library.model import join, prepare_model
from hocsearch.library.plan import ShardPlan
from hocsearch.library.pool import map_surviving
from hocsearch.library.shards import Shard, write_shard

CRASH = "Reading it crashed the process or ran out of memory. Export the model again."
PROGRESS_SECONDS = 2.0


def build_shards(folder: Path, plans: Sequence[ShardPlan], workers: int) -> None:
    tasks = [(folder, name, up) for plan in plans for name, up in plan.models]
    done, shown = 0, time.monotonic()
    with closing(map_surviving(_attempt, tasks, workers)) as results:
        for plan in plans:
            models, rejects = [], []
            for name, _ in plan.models:
                result = next(results)
                if isinstance(result, Shard):
                    models.append(result)
                else:
                    rejects.append({"model": name, "reason": result or CRASH})
                done += 1
                if done == len(tasks) or time.monotonic() - shown > PROGRESS_SECONDS:
                    shown = time.monotonic()
                    end = "\r" if sys.stderr.isatty() and done < len(tasks) else "\n"
                    print(f"Prepared {done:,} of {len(tasks):,} models", end=end, file=sys.stderr)
            if models:
                write_shard(plan.shard, join(models))
            write_json(plan.report, {"models": len(models), "rejects": rejects})


def _attempt(folder: Path, name: str, up: str) -> Shard | str:
    """The prepared model, or a reason that holds wherever the library is moved."""
    try:
        return prepare_model(folder, name, up)
    except InputError as error:
        return str(error).replace(str(folder / name), name)
