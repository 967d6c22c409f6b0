"""The `hocsearch` command. Imports wait until a command needs them, so that `--help` is quick."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from hocsearch.errors import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
SECONDS_A_DAY = 86400
NEW_OBJECTS = 500_000  # between garbage collections; imports make about as many, and no garbage


ScanPath = Annotated[Path, typer.Argument(help="A capture folder, or one mesh or point cloud.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of config.yaml."),
]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("hocsearch"))
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn an RGB-D room scan into placed CAD models."""


@app.command()
def run(
    scan: ScanPath,
    library: Annotated[Path, typer.Option(help="A folder of CAD files.")],
    out: Annotated[Path, typer.Option(help="Where alignments.json and report.html go.")],
    objects: Annotated[
        str,
        typer.Option(
            help="auto, labels, softgroup, images, both, a .json of boxes or a .txt of predictions."
        ),
    ] = "auto",
    settings: Assignments = None,
    cores: Annotated[int | None, typer.Option(min=1, help="[default: all]")] = None,
) -> None:
    """Place a CAD model on each object of one scan."""
    from hocsearch.pipeline.launch import run_scan

    result, told = run_scan(
        scan, library, out, objects, settings or [], cores or os.cpu_count() or 1
    )
    if result.unmatched_labels:
        labels = ", ".join(f"{label} ({n})" for label, n in result.unmatched_labels.items())
        print(
            f"The library has no category for: {labels}. The setting objects.mapping adds labels."
        )
    for item in result.objects:
        if item.status != "ok" and not item.overridden:
            print(f"Object {item.id} {item.status}: {item.reason}")
    for note in result.notes:
        print(note)
    print(f"{told}\nTo check and correct the result, open {out / 'report.html'}")


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder in which results/ is made.")] = Path(),
    cores: Annotated[int | None, typer.Option(min=1, help="[default: all]")] = None,
) -> None:
    """Simulate two rooms, search them, and write results/demo.json and results/demo/index.html."""
    from hocsearch.pipeline.project import start_snakemake

    options = ["--cores", str(cores or "all"), "--directory", str(out.absolute())]
    start_snakemake(["results/demo.json", *options, "--quiet", "rules"], own_config=False)


@app.command()
def init(
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Write slurm/config.yaml, a cluster's profile, instead.")
    ] = False,
) -> None:
    """Write a config.yaml to start from into this folder."""
    from hocsearch.pipeline.project import write_config, write_slurm_profile

    path = write_slurm_profile() if slurm else write_config()
    where = "--profile slurm" if slurm else "--cores all"
    print(f"Wrote {path}. Edit it, then run: hocsearch workflow results/rooms.json {where}")


@app.command(
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False},
    no_args_is_help=True,
)
def workflow(
    arguments: Annotated[
        list[str], typer.Argument(help="Snakemake's, such as: results/NAME.json --cores 8")
    ],
) -> None:
    """Run Snakemake on the runs of this folder's config.yaml, and on the shipped ones."""
    from hocsearch.pipeline.project import start_snakemake

    start_snakemake(arguments, own_config=True)


@app.command()
def check(scan: ScanPath, settings: Assignments = None) -> None:
    """Say how a scan is read, and whether its depth, poses, intrinsics and mesh agree."""
    from hocsearch.pipeline.config import default_config, parse_overrides
    from hocsearch.pipeline.jobs.scan import remembered_scan
    from hocsearch.scan.check import describe
    from hocsearch.scan.frames import open_frames

    chosen = default_config().settings_with(parse_overrides(settings or []), "--set")
    found = remembered_scan(scan, chosen.scan)
    print(*describe(found, open_frames(scan, found)), sep="\n")


@app.command()
def retrieve(
    path: Annotated[Path, typer.Argument(metavar="OBJECT", help="One mesh or point cloud.")],
    library: Annotated[Path, typer.Option(help="A folder of CAD files.")],
    top: Annotated[int, typer.Option(min=1, help="How many models to print.")] = 10,
    settings: Assignments = None,
    cores: Annotated[int | None, typer.Option(min=1, help="[default: all]")] = None,
) -> None:
    """Rank a library's models for one segmented object. Prints each one's path and distance."""
    from hocsearch.lookup import retrieve_from_folder
    from hocsearch.pipeline.config import parse_overrides

    found = retrieve_from_folder(path, library, parse_overrides(settings or []), cores)
    print(*found.notes, sep="\n", file=sys.stderr)
    for model, distance in zip(found.models[:top], found.distances, strict=False):
        print(f"{model}\t{distance:.4f}")


@app.command()
def grade(
    submission: Annotated[Path, typer.Argument(help="A folder with one ranking per query.")],
    labels: Annotated[Path, typer.Option(help="A folder that holds ObjectNN's CSV tables.")],
) -> None:
    """Print the measures of a submission to the ObjectNN benchmark."""
    from hocsearch.retrieval.grading import describe, read_answers
    from hocsearch.retrieval.tables import read_tables

    tables = read_tables(labels)
    print(*describe(read_answers(submission, tables), tables), sep="\n")


@app.command()
def cache(
    prune: Annotated[
        float | None,
        typer.Option(min=0, metavar="DAYS", help="Delete entries unread for this long; 0 for all."),
    ] = None,
) -> None:
    """Show the store of prepared libraries and remembered objects, or prune it."""
    from hocsearch.pipeline.cache import prune_store, store_usage
    from hocsearch.store import root

    if prune is not None:
        print(f"Deleted {prune_store(prune * SECONDS_A_DAY)} files.")
    print(root())
    for kind, (count, size) in store_usage().items():
        print(f"  {kind:<12}{count:>8} files{size / 1e6:>10.1f} MB")


def main() -> None:
    gc.set_threshold(NEW_OBJECTS)
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()  # Taking the libraries apart would keep the user waiting.
