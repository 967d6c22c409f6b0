"""A run's main figures, as the columns of a table in `snakemake --report`."""

from pathlib import Path

from hocsearch.files import read_json


def headline(path: Path) -> dict[str, str]:
    report = read_json(path)
    columns = {
        "data": report["data"],
        "objects placed": str(report["status"].get("ok", 0)),
        "failed scenes": str(len(report["failed_scenes"])),
    }
    for protocol, figures in report.get("alignment", {}).items():
        columns[f"aligned ({protocol})"] = "{aligned} of {annotated}".format(**figures["instance"])
    if seconds := report["run_time"]["per_object"]:
        columns["seconds an object"] = f"{seconds:.2f}"
    return columns
