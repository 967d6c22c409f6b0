"""Each rule's peak memory and time, and the busy threads, while a command runs.

    python benchmarks/cluster.py hocsearch run SCAN --library MODELS --out OUT --cores 8

Memory is the resident size of a job's process and its workers together. A thread is busy if it
is running or ready to, so the count does not depend on the machine's cores. Linux only.
"""

import os
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

JOBS = "hocsearch.pipeline.jobs"
ALONE = os.environ | {"HOCSEARCH_SERVER": ""}  # Each job starts by itself, as on a cluster.
INTERVAL = 0.05  # seconds


@dataclass
class Watched:
    rule: str
    threads: int
    first: float
    last: float = 0
    megabytes: float = 0
    cpu: dict[int, float] = field(default_factory=dict)  # per process
    busy: list[int] = field(default_factory=list)  # per sample


def busy_threads(process: psutil.Process) -> int:
    states = Path(f"/proc/{process.pid}/task").glob("*/stat")
    return sum(state.read_text().rpartition(")")[2].split()[0] == "R" for state in states)


def sample(process: psutil.Process, jobs: dict[int, Watched], now: float) -> int:
    """Record this process if it is a job, and count its busy threads."""
    command = process.cmdline()
    if JOBS not in command:
        return 0
    rule, threads = (command[command.index(word) + 1] for word in (JOBS, "--threads"))
    job = jobs.setdefault(process.pid, Watched(rule, int(threads), now))
    family = [process, *process.children(recursive=True)]
    job.last = now
    job.megabytes = max(job.megabytes, sum(p.memory_info().rss for p in family) / 2**20)
    job.cpu |= {p.pid: sum(p.cpu_times()[:2]) for p in family}
    job.busy.append(sum(map(busy_threads, family)))
    return job.busy[-1]


def main() -> int:
    command, start = psutil.Popen(sys.argv[1:], env=ALONE), time.monotonic()
    jobs, totals = dict[int, Watched](), Counter[int]()
    while command.poll() is None:
        busy = 0
        with suppress(psutil.Error, OSError):
            for process in command.children(recursive=True):
                busy += sample(process, jobs, time.monotonic() - start)
        totals[busy] += 1
        time.sleep(INTERVAL)
    print("rule           from s    to s   CPU s  peak MB  threads  mean busy  samples above")
    for job in jobs.values():
        mean = sum(job.busy) / max(len(job.busy), 1)
        above = sum(count > job.threads for count in job.busy)
        print(
            f"{job.rule:<14}{job.first:>7.1f}{job.last:>8.1f}{sum(job.cpu.values()):>8.1f}"
            f"{job.megabytes:>9.0f}{job.threads:>9}{mean:>11.1f}{above:>8} of {len(job.busy)}"
        )
    print("Samples by busy threads in all jobs:", dict(sorted(totals.items())))
    return command.returncode


if __name__ == "__main__":
    sys.exit(main())
