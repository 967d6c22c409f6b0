"""Starting the server of `server.py`, and handing a job to it. Every job imports this first."""

import atexit
import json
import os
import socket
import struct
import sys

ADDRESS = "HOCSEARCH_SERVER"  # the variable that names its socket
VARIABLES = {
    # Jobs start their own threads. Libraries get none, which also keeps results the same for any
    # number of cores.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "PXR_WORK_THREAD_LIMIT": "1",  # USD
    "TOKENIZERS_PARALLELISM": "false",
    "HF_DEACTIVATE_ASYNC_LOAD": "1",
    "NUMBA_CACHE_LOCATOR_CLASSES": (
        "UserProvidedCacheLocator,InTreeCacheLocator,hocsearch.kernel_cache.StoreLocator"
    ),
}
REFUSED = 255  # as a status: the job has not begun, and must run by itself
KILLED = 137


def start_server() -> None:
    """For the jobs that descend from this process, with which it ends.

    Only Linux can safely fork a process that has loaded numerical libraries.
    """
    import subprocess

    if sys.platform != "linux" or ADDRESS in os.environ:
        return
    name = f"hocsearch-{os.urandom(16).hex()}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0{name}")  # It has no file, so nothing is left behind.
        listener.listen(socket.SOMAXCONN)  # Early jobs wait here.
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "hocsearch.pipeline.server", str(listener.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | VARIABLES,
        )
    os.environ[ADDRESS] = name
    atexit.register(server.communicate)


def hand_over(arguments: list[str]) -> int:
    """Have the server run a job as if in this process, and return its exit status."""
    with socket.socket(socket.AF_UNIX) as line:
        try:
            line.connect(f"\0{os.environ[ADDRESS]}")
            if not is_own(line):
                return REFUSED
            socket.send_fds(line, [b"\n"], [0, 1, 2])
            job = {"arguments": arguments, "folder": os.getcwd(), "environment": dict(os.environ)}  # noqa: PTH109
            line.sendall(json.dumps(job).encode() + b"\n")
            status = line.recv(1)
        except (KeyError, OSError):
            return REFUSED
    if not status:
        print(f"Error: The job {arguments[0]} was killed, as by a lack of memory.", file=sys.stderr)
    return status[0] if status else KILLED


def is_own(line: socket.socket) -> bool:
    """Whether the process at the other end is this user's."""
    _, user, _ = struct.unpack("iII", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return user == os.geteuid()
