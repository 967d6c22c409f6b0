"""A hidden receipt beside each output says what it was made from, and how large it is.

Snakemake trusts any file that exists. It also forgets a job that failed, and then takes the older
results of later jobs as current. So the workflow forces each job whose receipt does not hold.
"""

import json
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from hocsearch.files import check_format, stamp, sweep, write_json
from hocsearch.pipeline.jobs import Extras, Job

FORMAT = 1
SUFFIX = ".receipt"
Receipt = dict[str, Any]


def begin_receipt(stage: str, order: dict[str, Any], inputs: Iterable[Path]) -> Receipt:
    """Inputs are known by their receipts' ids, which last through any copy of the folder."""
    ids = {str(path): (read_receipt(path) or {}).get("id") for path in inputs}
    return {"format": FORMAT, "id": uuid.uuid4().hex, "stage": stage, **order, "inputs": ids}


def finish_receipt(receipt: Receipt, job: Job, extras: Extras) -> None:
    made = [file for path in job.outputs for file in (path, *path.rglob("*")) if file.is_file()]
    sizes = {str(path): path.stat().st_size for path in (*made, *extras.kept)}
    stamps = {str(path): _stamp(path) for path in sorted(extras.read)}
    for output in job.outputs:
        write_json(_place(output), receipt | {"sizes": sizes, "stamps": stamps})


def void_receipt(output: Path) -> None:
    _place(output).unlink(missing_ok=True)


def read_receipt(output: Path) -> Receipt | None:
    try:
        receipt = json.loads(_place(output).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    check_format(_place(output), receipt["format"], FORMAT)
    return receipt


class Audit:
    """The receipts as they are now. Each is read once."""

    def __init__(self) -> None:
        self._receipts: dict[str, Receipt | None] = {}
        self._verdicts: dict[str, bool] = {}  # by id

    def holds(self, output: str) -> bool:
        """Whether it is whole, and was made from inputs that are still there and hold in turn."""
        if not (receipt := self._receipt(output)):
            return False
        if receipt["id"] not in self._verdicts:
            self._verdicts[receipt["id"]] = (
                all(_stamp(Path(path))[:1] == [size] for path, size in receipt["sizes"].items())
                and all(_stamp(Path(path)) == then for path, then in receipt["stamps"].items())
                and all(self._is(path, id) for path, id in receipt["inputs"].items() if id)
            )
        return self._verdicts[receipt["id"]]

    def lineage(self, outputs: Iterable[str]) -> Iterator[Receipt]:
        """Of these outputs, and of all that they were made from."""
        pending, seen = list(outputs), set()
        while pending:
            if (receipt := self._receipt(pending.pop())) and receipt["id"] not in seen:
                seen.add(receipt["id"])
                pending += receipt["inputs"]
                yield receipt

    def _is(self, output: str, id: str) -> bool:
        return (self._receipt(output) or {}).get("id") == id and self.holds(output)

    def _receipt(self, output: str) -> Receipt | None:
        if output not in self._receipts:
            self._receipts[output] = read_receipt(Path(output))
        return self._receipts[output]


def take_stock(run: Path, is_recorded: Callable[[str], bool]) -> set[str]:
    """Sweep a run's folders, and return the files that have to be made again.

    Without Snakemake's own record of a file, a changed order would go unnoticed.
    """
    folders = [
        run,
        run / "library",
        run / "rankings",
        *run.glob("scenes/*/"),
        *run.glob("paper_tables/*/*/"),
    ]
    outputs = {f"{run}.json"} if Path(f"{run}.json").exists() else set()
    sweep(run.parent)
    for folder in filter(Path.is_dir, folders):
        sweep(folder)
        names = (path.name.removeprefix(".").removesuffix(SUFFIX) for path in folder.iterdir())
        outputs.update(f"{folder}/{name}" for name in names)
    audit = Audit()
    return {output for output in outputs if not (audit.holds(output) and is_recorded(output))}


def _place(output: Path) -> Path:
    return output.with_name(f".{output.name}{SUFFIX}")


def _stamp(path: Path) -> list[int]:
    try:
        return list(stamp(path.stat()))
    except OSError:
        return []
