"""No process of `hocsearch run` outlives it, even after `kill -9`.

An orphan would write into a folder whose lock the next run holds. The launcher keeps open a pipe
that is the standard input of Snakemake and of every job, and they leave when it closes.
"""

import os
import threading

VARIABLE = "HOCSEARCH_LIFELINE"


def is_launched() -> bool:
    return bool(os.environ.get(VARIABLE))


def end_with_launcher() -> None:
    def wait() -> None:
        os.read(0, 1)
        os._exit(1)

    if is_launched():
        threading.Thread(target=wait, daemon=True).start()
