"""A process that loads the libraries and kernels once, and forks for each job.

Loading takes a second or two, which is longer than most of a scene's jobs. Snakemake still decides
what runs when: each rule's command waits for its fork, and takes the fork with it if it is killed.
The server never runs a job, a thread pool or CUDA itself, so every fork starts clean.
"""

import atexit
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import threading
import traceback
from collections import Counter
from contextlib import suppress
from typing import Any, NoReturn

from hocsearch import store
from hocsearch.files import stamp
from hocsearch.pipeline.execute import execute, job_of
from hocsearch.pipeline.handover import REFUSED, is_own

LIKELY = ("scan", "objects", "search", "scene", "page", "picture")  # loaded while it is idle
LATE = ("hocsearch.objects.membership", "scipy.spatial")  # which jobs import only as they run
FROM_SECOND_JOB = {"detect": "hocsearch.softgroup.segment"}  # The first may not need torch.


def serve(listener: socket.socket) -> None:
    """Until standard input closes."""
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the jobs.
    code, served, likely = _stamps(), Counter[str](), list(LIKELY)
    while sys.stdin not in (ready := _ready(listener, wait=not likely)):
        if not ready:
            _prepare(likely.pop(0), 0)
            continue
        line, _ = listener.accept()
        with line, suppress(OSError, ValueError):  # The job's command is gone.
            if not is_own(line):
                continue
            _, streams, _, _ = socket.recv_fds(line, 1, 3)
            try:
                job = json.loads(line.makefile("rb").readline())
                stage = job["arguments"][0]
                if _stamps() != code:  # Old code would store its results under the new digest.
                    line.sendall(bytes([REFUSED]))
                    continue
                _prepare(stage, served[stage])
                served[stage] += 1
                if not os.fork():
                    listener.close()
                    _become(job, streams, line)
            finally:
                for stream in streams:
                    os.close(stream)
        _reap()
    _reap()


def _stamps() -> list[Any]:
    return [stamp(path.stat()) for path in store.PACKAGE.rglob("*.py")]


def _ready(listener: socket.socket, wait: bool) -> list[Any]:
    return select.select([sys.stdin, listener], [], [], None if wait else 0)[0]


def _prepare(stage: str, earlier_jobs: int) -> None:
    """The job itself will meet and report whatever fails here."""
    with suppress(Exception):
        job_of(stage)
        store.code_of(f"pipeline/jobs/{stage}.py")
        if "numba" in sys.modules:
            from hocsearch.kernel_cache import load_kernels

            load_kernels()
            for module in LATE:
                importlib.import_module(module)
        if earlier_jobs and stage in FROM_SECOND_JOB:
            importlib.import_module(FROM_SECOND_JOB[stage])
    gc.freeze()


def _become(job: dict[str, Any], streams: list[int], line: socket.socket) -> NoReturn:
    """Take the place of the rule's command: its streams, folder and environment."""
    status = 1
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        os.chdir(job["folder"])
        os.environ.clear()
        os.environ.update(job["environment"])
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        gc.enable()
        threading.Thread(target=lambda: (line.recv(1), os._exit(1)), daemon=True).start()
        status = execute(job["arguments"])
        atexit._run_exitfuncs()
        sys.stdout.flush()
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            line.sendall(bytes([status]))
        os._exit(status)


def _reap() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
    atexit._run_exitfuncs()
    os._exit(0)  # Taking the libraries apart would keep the user waiting.
