#!/usr/bin/env bash
# `make cluster-test`: the demo gives the same results through a real SLURM as on this machine.
# Each of the two has a store of its own, so neither can take results from the other.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
echo "Working in $work, which is kept if the test fails."
mkdir "$work/slurm"
cd "$work/slurm"

hocsearch init --slurm
# This SLURM has one node and keeps no accounts.
HOCSEARCH_CACHE=$PWD/store "$project/scripts/local_slurm.sh" \
    hocsearch workflow results/demo.json --profile slurm --cores "$(getconf _NPROCESSORS_ONLN)" \
    --slurm-no-account --slurm-status-command squeue --slurm-init-seconds-before-status-checks 2 \
    --seconds-between-status-checks 2
HOCSEARCH_CACHE=$work/local/store hocsearch demo --out "$work/local"

python "$project/tests/same_results.py" "$work/local/results" "$work/slurm/results"
rm -rf "$work"
