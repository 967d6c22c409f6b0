"""The run `scannet_val` at scale, on generated data. FOLDER holds the data, results and store.

python benchmarks/workflow.py full FOLDER [--scenes 312] [--models 32535] [--cores 8] [--resume]
python benchmarks/workflow.py long FOLDER --data DATA --scenes 2
python benchmarks/workflow.py idle FOLDER --library MODELS [--scenes 312]
python benchmarks/workflow.py dry FOLDER --library MODELS [--scenes 312 3120]

`long` runs `scannet_all`, with 5,000 frames in the first scene.
`--data` takes a data set that exists already, such as results/demo/data.
"""

import argparse
import json
import os
import shutil
import struct
import subprocess
import sys
import time
from base64 import urlsafe_b64encode
from collections import Counter, defaultdict
from contextlib import chdir
from pathlib import Path

from hocsearch.files import write_json
from hocsearch.pipeline.config import PROJECT, default_config
from hocsearch.pipeline.jobs import Extras, Job
from hocsearch.pipeline.receipts import begin_receipt, finish_receipt

RUN = "results/scannet_val"
OF_LIBRARY = ("shards.json", "embeddings.json", "trees.json", "library.png")
OF_SCENE = (  # in an order in which they can be made
    *("scan.h5", "detected.h5", "instances.json", "verified.h5", "objects.h5", "found.json"),
    *("seconds.json", "alignments.json", "scene.png", "report.html"),
)
SNAKEMAKE = ("-m", "snakemake")
WITHOUT_PAUSES = (  # `--touch` otherwise sleeps after each job
    "-c",
    "from snakemake.cli import main; from snakemake.executors.touch import Executor; "
    "Executor.SLEEPING_TIME = 0; main()",
)


def generate(folder, rooms, models, workers):
    from hocsearch.generate.dataset import write_dataset

    usual = default_config().runs["demo"].generate.models
    counts = {name: max(1, round(n * models / sum(usual.values()))) for name, n in usual.items()}
    if not (folder / "full_annotations.json").exists():
        options = {"seed": 0, "in_library": True, "unobserved": 0, "workers": workers}
        write_dataset(folder, counts=counts, rooms=rooms, **options)
    return folder


def configure(work, data, library, names):
    """Besides the paths: the library has 8 categories, and SoftGroup is the shipped one."""
    shutil.rmtree(work, ignore_errors=True)
    rooms = sorted((data / "scans").iterdir())
    (work / "scans").mkdir(parents=True)
    for name in names:
        (work / "scans" / name).symlink_to(next((r for r in rooms if r.name == name), rooms[0]))
    run = {"scans": "scans", "scenes": names, "library": str(library), "categories": None}
    run |= {"annotations": str(data / "full_annotations.json")}
    run |= {"settings": {"detect": {"checkpoint": None}}}
    every = {"scans": "scans", "library": str(library), "categories": None}
    write_json(work / "own.json", {"runs": {"scannet_val": run, "scannet_all": every}})


def snakemake(work, *arguments, run=RUN, program=SNAKEMAKE, **environment):
    """Its output, and the wall and CPU seconds that it took."""
    command = [sys.executable, *program, f"{run}.json", "--configfile", "own.json", *arguments]
    command += ["--snakefile", PROJECT / "workflow/Snakefile"]
    environment = os.environ | {"HOCSEARCH_CACHE": work / "store"} | environment
    wall, cpu = time.monotonic(), sum(os.times()[2:4])
    done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout + done.stderr, time.monotonic() - wall, sum(os.times()[2:4]) - cpu


def probing(work):
    """The environment in which every process records its costs."""
    paths = [str(Path(__file__).parent.absolute() / "probe"), os.environ.get("PYTHONPATH")]
    return {"PROBE": work / "probe", "PYTHONPATH": os.pathsep.join(filter(None, paths))}


def full(work, cores, run=RUN):
    """Overhead is Snakemake, and each process's start, imports and loading of kernels."""
    _, wall, _ = snakemake(work, "--cores", str(cores), run=run, **probing(work))
    sums, peak, disk = defaultdict(Counter), Counter(), Counter()
    for row in map(json.loads, (work / "probe").read_text().splitlines()):
        stage, megabytes = row.pop("stage"), row.pop("megabytes")
        for name in (stage, "all"):
            sums[name].update(row)
            peak[name] = max(peak[name], megabytes)
    for receipt in {r["id"]: r for r in map(json.loads, _receipts(work))}.values():
        disk.update(dict.fromkeys((receipt["stage"], "all"), sum(receipt["sizes"].values()) / 1e6))
    print("| Stage | Jobs | Wall s | CPU s | Overhead | Peak MB | Read MB | Disk MB |")
    print("| --- " * 8 + "|")
    for name, row in sorted(sums.items(), key=lambda item: item[0] == "all"):
        times = f"{row['wall']:.0f} | {row['cpu']:.0f} | {row['overhead'] / row['cpu']:.1%}"
        sizes = f"{peak[name]:.0f} | {row['read']:.0f} | {disk[name]:.0f}"
        print(f"| {name} | {row['jobs']} | {times} | {sizes} |")
    stored = sum(path.stat().st_size for path in (work / "store").rglob("*") if path.is_file())
    objects = sum(json.loads((work / f"{run}.json").read_text())["status"].values())
    print(f"{objects} objects in {wall:.0f} s of wall time. The store holds {stored / 1e6:.0f} MB.")


def lengthen(scene, frames):
    """Replace a link to a scene by a copy whose `.sens` repeats its frames."""
    source = scene.resolve()
    scene.unlink()
    sens = next(shutil.copytree(source, scene).glob("*.sens"))
    data = sens.read_bytes()
    at = 12 + struct.unpack_from("<Q", data, 4)[0] + 4 * 64 + 28  # of the count of frames
    repeats = frames // struct.unpack_from("<Q", data, at)[0]
    with sens.open("wb") as file:
        file.writelines([data[:at], struct.pack("<Q", frames), *[data[at + 8 : -8]] * repeats])
        file.write(data[-8:])
    print(f"{sens.name} has {frames} frames, in {sens.stat().st_size / 1e6:.0f} MB")


def _receipts(work):
    return [path.read_bytes() for path in work.glob("results/**/.*.receipt")]


def idle(work, names):
    """The outputs are empty stand-ins, with the records and receipts of a finished run."""
    outputs = [f"{RUN}/library/{file}" for file in OF_LIBRARY]
    outputs += [f"{RUN}/scenes/{name}/{file}" for file in OF_SCENE for name in names]
    outputs += [f"{RUN}.json", f"{RUN}/index.html"]
    for output in outputs:
        write_json(work / output, {})
    snakemake(work, "--touch", "--forceall", "--cores", "10000", program=WITHOUT_PAUSES)
    with chdir(work):
        for output in outputs:
            record = Path(".snakemake/metadata", urlsafe_b64encode(output.encode()).decode())
            record = json.loads(record.read_bytes())
            order = {"order": record["params"]}
            receipt = begin_receipt(record["rule"], order, map(Path, record["input"]))
            finish_receipt(receipt, Job([], [Path(output)], 1), Extras())
    output, wall, cpu = snakemake(work, "--cores", "8")
    assert "Nothing to be done" in output, output[:2000]
    print(f"Nothing to do on {len(names)} scenes: {cpu:.1f} CPU-seconds, {wall:.1f} s of wall time")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["full", "idle", "dry", "long"])
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument("--data", type=lambda text: Path(text).absolute())
    parser.add_argument("--library", type=lambda text: Path(text).absolute())
    parser.add_argument("--scenes", type=int, nargs="+", default=[312])
    parser.add_argument("--models", type=int, default=32535)
    parser.add_argument("--cores", type=int, default=8)
    parser.add_argument("--resume", action="store_true", help="go on with an interrupted run")
    given = parser.parse_args()
    sizes = (max(given.scenes), given.models) if given.what == "full" else (1, 8)
    data = given.data or generate(given.folder / "data-{}-{}".format(*sizes), *sizes, given.cores)
    work = given.folder / given.what
    for count in given.scenes:
        rooms = sorted(path.name for path in (data / "scans").iterdir())
        names = [*rooms, *(f"link{number}" for number in range(count))][:count]
        if not given.resume:
            configure(work, data, given.library or data / "library", names)
        if given.what == "full":
            full(work, given.cores)
        elif given.what == "long":
            lengthen(work / "scans" / names[0], 5000)
            full(work, given.cores, "results/scannet_all")
        elif given.what == "idle":
            idle(work, names)
        else:
            _, wall, cpu = snakemake(work, "--cores", "8", "--dry-run")
            print(f"Dry run on {count} scenes: {cpu:.1f} CPU-seconds, {wall:.1f} s", flush=True)


if __name__ == "__main__":
    main()
