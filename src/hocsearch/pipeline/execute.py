"""Carrying out one job: its log, its receipt, and its errors in plain words."""

import argparse
import errno
import importlib
import io
import json
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from functools import cache
from pathlib import Path
from typing import TextIO

from pydantic import validate_call

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.pipeline.jobs import Extras, Job
from hocsearch.pipeline.lifeline import end_with_launcher
from hocsearch.pipeline.receipts import begin_receipt, finish_receipt

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _LogAndShow(io.TextIOBase):
    """Messages go to the job's log, and to standard output, apart from Snakemake's own."""

    def __init__(self, log: TextIO) -> None:
        self._streams = log, sys.stdout

    def write(self, text: str) -> int:
        for stream in self._streams:
            stream.write(text)
            stream.flush()
        return len(text)


@cache
def job_of(stage: str) -> Callable[..., Extras | None]:
    return validate_call(importlib.import_module(f"hocsearch.pipeline.jobs.{stage}").run)


def execute(arguments: Sequence[str]) -> int:
    """Takes the command line of `pipeline.jobs`, and returns the exit status."""
    parser = argparse.ArgumentParser()
    parser.add_argument("stage")
    parser.add_argument("order", type=json.loads)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--inputs", type=Path, nargs="*")
    parser.add_argument("--outputs", type=Path, nargs="*")
    given = parser.parse_args(arguments)
    end_with_launcher()
    job = Job(given.inputs, given.outputs, given.threads)
    with given.log.open("w") as log, redirect_stderr(_LogAndShow(log)):
        try:
            run = job_of(given.stage)
            receipt = begin_receipt(given.stage, given.order, job.inputs)
            finish_receipt(receipt, job, run(job, **given.order["arguments"]) or Extras())
        except Exception as error:
            print(_explained(error), file=sys.stderr)
            return 1
    return 0


def _explained(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause:  # HDF5 raises a second error as it closes a file that it could not write.
        if isinstance(cause, OSError) and cause.errno and cause.errno in NO_ROOM:
            return (
                f"Error: {os.strerror(cause.errno)}, in {Path.cwd()} or in {store.root()}. Make "
                "room (see `hocsearch cache`) and run again: finished work is kept."
            )
        cause = cause.__context__
    if isinstance(error, InputError | OSError):
        return f"Error: {error}"
    return "".join(traceback.format_exception(error))
