# The whole pipeline with its CUDA kernels: conda env create --file envs/cuda.yaml
# Versions are pinned once, in pyproject.toml. The machine needs NVIDIA driver 580 or later.
name: hocsearch-cuda
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --editable ..[cuda]
