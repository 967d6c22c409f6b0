"""Starting the product as its users do."""

import os
import subprocess
import sys

import yaml

from hocsearch.pipeline.config import PROJECT


def start(command, cwd, **environment):
    options = {"text": True, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, **options)


def call(*command, cwd, **environment):
    return start([sys.executable, "-m", *map(str, command)], cwd, **environment)


def snakemake(folder, config, *arguments):
    (folder / "own.yaml").write_text(yaml.safe_dump(config))
    options = "-s", PROJECT / "workflow/Snakefile", "--cores", 2, "--configfile", "own.yaml"
    return call("snakemake", *arguments, *options, cwd=folder)
