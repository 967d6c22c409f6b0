#!/usr/bin/env bash
# `make install-test`: installed from a wheel and from a git URL, hocsearch works in any folder.
# It tests what is committed. The new environments borrow this one's dependencies through a .pth
# file. Python reads no .pth file in a folder added that way, so an editable checkout stays unseen.
set -euo pipefail
unset PYTHONPATH
project=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
echo "Working in $work, which is kept if the test fails."
cd "$work"
export HOCSEARCH_CACHE=$work/store NUMBA_CACHE_DIR=$work/kernels # The second round reuses both.
hocsearch=$work/venv/bin/hocsearch
packages='import sysconfig; print(sysconfig.get_path("purelib"))'

git clone --quiet "$project" source
python -m pip wheel --quiet --no-deps ./source

install() { # REQUIREMENT
    python -m venv --without-pip --clear venv
    python -m pip --python venv/bin/python install --quiet --no-deps --no-compile "$1"
    site=$(venv/bin/python -c "$packages")
    python -c "$packages" >"$site/dependencies.pth"
    [[ $(venv/bin/python -c 'import hocsearch; print(hocsearch.__file__)') == "$site"/* ]]
    diff -r --exclude=project --exclude=__pycache__ source/src/hocsearch "$site/hocsearch"
    for part in workflow rules envs scripts config.yaml; do
        diff -r "source/$part" "$site/hocsearch/project/$part"
    done
}

use() ( # FOLDER
    mkdir -p "$1/scans"
    cd "$1"
    echo 'raise SystemExit("A file of the working folder was imported.")' >numpy.py
    "$hocsearch" demo
    ln -s results/demo/data/library models
    ln -s ../results/demo/data/scans/scene9000_00 scans/
    "$hocsearch" run scans/scene9000_00 --library models --out out
)

install hocsearch-*.whl
use "it's a wheel"
(
    cd "it's a wheel"
    "$hocsearch" workflow results/demo.json --report report.html --cores 1 --quiet
    for shown in scene9000_00 scene9001_00 library.png 'aligned (strict)'; do
        grep --quiet --fixed-strings "$shown" report.html
    done
    "$hocsearch" init
    "$hocsearch" workflow results/rooms/scenes/scene9000_00/alignments.json --cores all --quiet
    cmp out/alignments.json results/rooms/scenes/scene9000_00/alignments.json
)

install "git+file://$work/source"
use git
python "$project/tests/same_results.py" "it's a wheel/results" git/results
rm -rf "$work"
