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
export HOCSEARCH_CACHE=$work/store
packages='import sysconfig; print(sysconfig.get_path("purelib"))'

git clone --quiet "$project" source
python -m pip wheel --quiet --no-deps ./source

install() { # NAME REQUIREMENT
    python -m venv --without-pip "$1"
    python -m pip --python "$1/bin/python" install --quiet --no-deps --no-compile "$2"
    site=$("$1/bin/python" -c "$packages")
    python -c "$packages" >"$site/dependencies.pth"
    [[ $("$1/bin/python" -c 'import hocsearch; print(hocsearch.__file__)') == "$site"/* ]]
    diff -r --exclude=project --exclude=__pycache__ source/src/hocsearch "$site/hocsearch"
    for part in workflow rules envs scripts config.yaml; do
        diff -r "source/$part" "$site/hocsearch/project/$part"
    done
}

use() ( # NAME
    hocsearch=$work/$1/bin/hocsearch
    mkdir "it's $1"
    cd "it's $1"
    echo 'raise SystemExit("A file of the working folder was imported.")' >numpy.py
    "$hocsearch" demo
    ln -s results/demo/data/library models
    mkdir scans
    ln -s ../results/demo/data/scans/scene9000_00 scans/
    "$hocsearch" run scans/scene9000_00 --library models --out out
    "$hocsearch" init
    "$hocsearch" workflow results/rooms.json --cores all --quiet
    cmp out/alignments.json results/rooms/scenes/scene9000_00/alignments.json
    "$hocsearch" workflow results/demo.json --report report.html --cores 1 --quiet
    for shown in scene9000_00 scene9001_00 library.png 'aligned (strict)'; do
        grep --quiet --fixed-strings "$shown" report.html
    done
)

install wheel hocsearch-*.whl
install git "git+file://$work/source"
rm -rf source
use wheel
use git
python "$project/tests/same_results.py" "it's wheel/results" "it's git/results"
rm -rf "$work"
