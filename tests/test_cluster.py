"""The quick checks of docs/scannet.md. `make cluster-test` and `make install-test` do the rest."""

import ast
import os
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest
import yaml
from numba.core import caching
from typer.testing import CliRunner

from hocsearch import kernel_cache, store
from hocsearch.cli import app
from hocsearch.errors import InputError
from hocsearch.pipeline import handover, workers
from hocsearch.pipeline.config import PROJECT, Config, default_config, merged
from hocsearch.validation import validate


def hocsearch(folder, *arguments):
    command = [sys.executable, "-m", "hocsearch", *arguments]
    return subprocess.run(command, cwd=folder, text=True, capture_output=True)


def test_init_writes_the_defaults_and_a_run_and_never_overwrites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(app, ["init"]).exit_code == 0
    own = yaml.safe_load((tmp_path / "config.yaml").read_text())
    shipped = yaml.safe_load((PROJECT / "config.yaml").read_text())
    assert own | {"runs": None} == shipped | {"runs": None}
    assert set(validate(Config, merged(shipped, own), "").runs) == {"rooms", *default_config().runs}
    (tmp_path / "config.yaml").write_text("mine")
    assert isinstance(CliRunner().invoke(app, ["init"]).exception, InputError)
    assert (tmp_path / "config.yaml").read_text() == "mine"


def test_the_workflow_passes_snakemakes_lint(tmp_path):
    result = hocsearch(tmp_path, "workflow", "--lint")
    assert result.returncode == 0, result.stderr


def test_the_slurm_profile_gives_each_scene_one_job_and_asks_for_a_gpu(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CliRunner().invoke(app, ["init", "--slurm"])
    (tmp_path / "config.yaml").write_text("device: cuda")
    # Unlike the SLURM executor, a dry run needs no SLURM.
    result = hocsearch(tmp_path, "workflow", "results/demo.json", "--profile", "slurm", "-n")
    groups = (result.stdout + result.stderr).split("Group job scene")[1:]
    assert len(groups) == 2, result.stderr
    for group in (text.split("\nrule ")[0].split("Group job")[0] for text in groups):
        assert ("scene9000_00" in group) != ("scene9001_00" in group)
        assert "rule scan:" in group and "rule page:" in group and "gpu=1" in group


@pytest.mark.parametrize(("name", "extras"), [("hocsearch", []), ("cuda", ["cuda"])])
def test_an_environment_has_the_projects_pins(name, extras):
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    pins = {pin for pin in project["dependencies"] if not pin.startswith("snakemake")}
    pins.update(*(project["optional-dependencies"][e] for e in ["detect", "export", *extras]))
    environment = yaml.safe_load((PROJECT / "envs" / f"{name}.yaml").read_text())
    assert set(environment["dependencies"][-1]["pip"]) == pins


def test_under_conda_a_job_takes_the_python_on_its_path_and_only_our_package(tmp_path, monkeypatch):
    folder = tmp_path / "it's {here}"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    monkeypatch.chdir(folder)
    methods = SimpleNamespace(deployment_method=[SimpleNamespace(name="CONDA")])
    prefix = workers.shell_prefix(SimpleNamespace(deployment_settings=methods))
    program = (
        "import sys, importlib.util as u, hocsearch, pathlib; "
        "print(sys.prefix, pathlib.Path(*hocsearch.__path__).resolve(), u.find_spec('numpy'))"
    )
    printed = subprocess.check_output(
        ["bash", "-c", f'{prefix} "$JOB_PYTHON" -c "$0"', program],
        env=os.environ | {"PATH": f"{folder}/bin:{os.environ['PATH']}"},
        text=True,
    )
    assert printed.strip() == f"{folder} {store.PACKAGE.resolve()} None"


def test_no_hdf5_file_is_locked():
    sources = [path.read_text() for path in store.PACKAGE.rglob("*.py")]
    calls = [
        ast.unparse(node)
        for source in sources
        if "h5py" in source
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("File")
    ]
    assert calls and all("locking=False" in call for call in calls)


def test_jobs_that_save_a_kernel_at_once_never_get_each_others_code(tmp_path):
    one, other = (caching.IndexDataCacheFile(tmp_path, "kernel", "source") for _ in range(2))
    save_data = one._save_data

    def overtaken(name, data):
        other._load_index = dict  # It read the index before the first job wrote it.
        other.save("other processor", "other code")
        save_data(name, data)

    one._save_data = overtaken
    one.save("one processor", "one code")
    assert [one.load("one processor"), one.load("other processor")] == ["one code", "other code"]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_truncated_kernel_is_compiled_again(tmp_path, pattern):
    files = caching.IndexDataCacheFile(tmp_path, "kernel", "source")
    files.save("key", "code")
    (file,) = tmp_path.glob(pattern)
    file.write_bytes(file.read_bytes()[:-3])
    assert files.load("key") is None
    files.save("key", "code")
    assert files.load("key") == "code"


def test_kernels_of_a_read_only_installation_go_to_the_store(tmp_path):
    (tmp_path / "__pycache__").touch()  # Unlike permissions, this stops root as well.
    (tmp_path / "job.py").write_text("import numba\nnumba.njit(cache=True)(lambda: 1)()")
    variables = os.environ | handover.VARIABLES | {"HOCSEARCH_CACHE": str(tmp_path / "store")}
    variables.pop("NUMBA_CACHE_DIR", None)
    subprocess.run([sys.executable, tmp_path / "job.py"], env=variables, check=True)
    assert list(tmp_path.glob(f"store/{kernel_cache.KIND}/*/*.nbi.*.nbc"))
