# The paper's renderer, for scripts/pytorch3d_objective.py. It has no wheel on PyPI.
channels:
  - conda-forge
dependencies:
  - python=3.9
  - pytorch3d=0.7.4=cpu*
  - pytorch=2.0.0
  - numpy=1.26.4
