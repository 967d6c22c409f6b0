# The whole pipeline on the CPU: conda env create --file envs/hocsearch.yaml
# Versions are pinned once, in pyproject.toml.
name: hocsearch
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --editable ..
