"""With this folder on PYTHONPATH, each process adds its costs to the file that $PROBE names."""

import atexit
import builtins
import json
import os
import resource
import sys
import threading
import time
from pathlib import Path

JOBS = "hocsearch.pipeline.jobs"
born, overhead, own = time.monotonic(), [time.process_time()], threading.local()
if is_job := JOBS in sys.orig_argv:  # Its worker processes inherit the name.
    os.environ["PROBE_STAGE"] = sys.orig_argv[sys.orig_argv.index(JOBS) + 1]


def counted(function):
    """Its CPU time is overhead."""

    def call(*arguments, **options):
        if getattr(own, "inside", False):
            return function(*arguments, **options)
        own.inside, start = True, time.thread_time()
        try:
            return function(*arguments, **options)
        finally:
            own.inside = False
            overhead.append(time.thread_time() - start)
            count_kernels()

    call.counted = True
    return call


def count_kernels():
    dispatcher = getattr(sys.modules.get("numba.core.dispatcher"), "Dispatcher", None)
    if dispatcher and not hasattr(dispatcher.compile, "counted"):
        dispatcher.compile = counted(dispatcher.compile)


@atexit.register
def record():
    stage, cpu = os.environ.get("PROBE_STAGE", "snakemake"), time.process_time()
    read = int(Path("/proc/self/io").read_text().split()[1]) / 1e6
    row = {
        "stage": stage,
        "jobs": int(is_job),
        "wall": (time.monotonic() - born) * is_job,
        "began": born * is_job,
        "cpu": cpu,
        "read": read * (stage != "snakemake"),  # whose count includes its children's
        "overhead": cpu if stage == "snakemake" else sum(overhead),
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    with Path(os.environ["PROBE"]).open("a") as file:
        file.write(json.dumps(row) + "\n")


os.register_at_fork(after_in_child=overhead.clear)  # The server has counted its own.
builtins.__import__ = counted(builtins.__import__)
