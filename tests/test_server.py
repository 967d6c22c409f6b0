"""Jobs that the warm server forks behave as jobs that start by themselves."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from hocsearch.pipeline.handover import ADDRESS, KILLED

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the server")
OWNER = f"""
import os, sys
from hocsearch.pipeline.handover import start_server
start_server()
print(os.environ["{ADDRESS}"], flush=True)
sys.stdin.read()
"""
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def start_owner():
    owner = psutil.Popen([sys.executable, "-c", OWNER], **PIPES)
    address = owner.stdout.readline().strip()
    return owner, owner.children()[0], address


@pytest.fixture(scope="module")
def served():
    owner, server, address = start_owner()
    yield server, address
    owner.communicate()


def start_job(folder, address, manifest="in.json", log="log"):
    (folder / "in.json").write_text('{"categories": {}}')
    order = json.dumps({"arguments": {"branching": 5, "seed": 0}})
    command = [sys.executable, "-m", "hocsearch.pipeline.jobs", "trees", order, "--threads", "1"]
    command += ["--log", log, "--inputs", manifest, "--outputs", "out.json"]
    environment = os.environ | {ADDRESS: address}
    return subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.STDOUT, **PIPES)


def stuck_job(folder, server, address):
    """A job that waits for somebody to read its log, and the fork that does the waiting."""
    os.mkfifo(folder / "pipe")
    earlier, job = set(server.children()), start_job(folder, address, log="pipe")
    while not (forks := set(server.children()) - earlier):
        with pytest.raises(subprocess.TimeoutExpired):
            job.wait(0.05)
    return job, forks.pop()


def has_ended(process):
    for _ in range(200):
        if not psutil.wait_procs([process], 0.05)[1] or process.status() == psutil.STATUS_ZOMBIE:
            return True
    return False


@pytest.mark.parametrize("with_server", [True, False])
def test_a_job_has_its_own_folder_output_and_status(tmp_path, served, with_server):
    address = served[1] if with_server else "nobody-listens-here"
    assert start_job(tmp_path, address).wait() == 0
    assert json.loads((tmp_path / "out.json").read_text())["categories"] == {}
    failing = start_job(tmp_path, address, manifest="missing.json")
    assert "Cannot read missing.json" in failing.communicate()[0]
    assert failing.returncode == 1
    assert "Cannot read missing.json" in (tmp_path / "log").read_text()


def test_a_killed_command_takes_its_fork_with_it(tmp_path, served):
    job, fork = stuck_job(tmp_path, *served)
    job.kill()
    assert has_ended(fork)


def test_a_killed_fork_fails_its_command(tmp_path, served):
    job, fork = stuck_job(tmp_path, *served)
    fork.kill()
    assert "trees was killed" in job.communicate()[0]
    assert job.returncode == KILLED


def test_the_server_ends_with_its_owner():
    owner, server, _ = start_owner()
    owner.kill()
    assert has_ended(server)
