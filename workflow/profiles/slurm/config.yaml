# `--profile` for a SLURM cluster. docs/benchmarks.md gives the measurements behind the figures.
#
# The rules' `group` makes one SLURM job of each scene, from its scan to its page. That job asks
# for the memory of its largest step and the sum of its steps' times.
executor: slurm
jobs: 100 # queued or running at once
cores: 16 # the most that one job may ask for
latency-wait: 60 # seconds for a shared file system to show a job's outputs
retries: 2 # Each doubles the memory and the time.

default-resources: # `runtime` is in minutes.
  # slurm_account: lab
  # slurm_partition: cpu
  # slurm_partition: "'gpu' if wildcards.get('scene') else 'cpu'"
  mem_mb: 1000 * 2**(attempt - 1)
  runtime: 2 * 2**(attempt - 1)

set-threads:
  generate: 4
  library: 16
  embed: 8
  detect: 4
  verify: 4
  objects: 4
  search: 4
  scene: 4
  page: 2
  export: 1
  report: 4
  train: 8
  train_softgroup: 8

set-resources:
  generate:
    mem_mb: 2000 * 2**(attempt - 1)
    runtime: 30 * 2**(attempt - 1)
  library:
    mem_mb: (1000 + 400 * threads) * 2**(attempt - 1)
    runtime: 120 * 2**(attempt - 1)
  embed:
    mem_mb: 2000 * 2**(attempt - 1)
    runtime: 60 * 2**(attempt - 1)
  trees:
    mem_mb: 2000 * 2**(attempt - 1)
    runtime: 30 * 2**(attempt - 1)
  sheet:
    mem_mb: 2000 * 2**(attempt - 1)
    runtime: 5 * 2**(attempt - 1)
  scan:
    mem_mb: 2000 * 2**(attempt - 1)
    runtime: 5 * 2**(attempt - 1)
  detect:
    mem_mb: 4000 * 2**(attempt - 1)
    runtime: 10 * 2**(attempt - 1)
  verify:
    mem_mb: 5000 * 2**(attempt - 1)
    runtime: 10 * 2**(attempt - 1)
  objects:
    mem_mb: 2000 * 2**(attempt - 1)
    runtime: 5 * 2**(attempt - 1)
  search:
    mem_mb: 5000 * 2**(attempt - 1)
    runtime: 15 * 2**(attempt - 1)
  scene:
    mem_mb: 5000 * 2**(attempt - 1)
    runtime: 10 * 2**(attempt - 1)
  page:
    mem_mb: 2000 * 2**(attempt - 1)
    runtime: 5 * 2**(attempt - 1)
  export:
    mem_mb: 2000 * 2**(attempt - 1)
    runtime: 5 * 2**(attempt - 1)
  report:
    mem_mb: 4000 * 2**(attempt - 1)
    runtime: 60 * 2**(attempt - 1)
  trials:
    mem_mb: 5000 * 2**(attempt - 1)
    runtime: 720 * 2**(attempt - 1)
  paper_tables:
    mem_mb: 4000 * 2**(attempt - 1)
    runtime: 10 * 2**(attempt - 1)
  train:
    mem_mb: 4000 * 2**(attempt - 1)
    runtime: 240 * 2**(attempt - 1)
  train_softgroup:
    mem_mb: 16000 * 2**(attempt - 1)
    runtime: 1440 * 2**(attempt - 1)
  stand_in:
    mem_mb: 4000 * 2**(attempt - 1)
    runtime: 30 * 2**(attempt - 1)
  gather:
    runtime: 10 * 2**(attempt - 1)
  rank:
    mem_mb: 32000 * 2**(attempt - 1)
    runtime: 720 * 2**(attempt - 1)
  grade:
    mem_mb: 2000 * 2**(attempt - 1)
    runtime: 10 * 2**(attempt - 1)
  pytorch3d_cases:
    mem_mb: 2000 * 2**(attempt - 1)
    runtime: 10 * 2**(attempt - 1)
  pytorch3d_objective:
    mem_mb: 8000 * 2**(attempt - 1)
    runtime: 60 * 2**(attempt - 1)
