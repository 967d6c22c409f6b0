# `--profile` for a SLURM cluster. docs/cluster.md gives the measurements behind the figures.
executor: slurm
jobs: 100 # queued or running at once
cores: 16 # the most that one job may ask for
latency-wait: 60 # seconds for a shared file system to show a job's outputs
retries: 2 # Each one doubles the memory and the time.

default-resources: # `runtime` is in minutes.
  # slurm_account: lab
  # slurm_partition: cpu
  # slurm_partition: "'gpu' if 'scenes' in str(input) else 'cpu'"
  mem_mb: 2000 * 2**(attempt - 1)
  runtime: 5 * 2**(attempt - 1)

# One SLURM job takes a scene from its scan to its page. No job holds two scenes, so a corrupt one
# fails alone. A group asks for the memory of its largest step, and the sum of the steps' times.
groups:
  - scan=scene
  - detect=scene
  - verify=scene
  - objects=scene
  - embed_objects=scene
  - search=scene
  - scene=scene
  - picture=scene
  - page=scene
  - export=scene
  - embed=index
  - trees=index
  - trial_objects=trials
  - trial_embeddings=trials
  - trials=trials

set-threads:
  generate: 4
  library: 16
  embed: 16
  detect: 4
  verify: 4
  search: 4
  scene: 4
  page: 2
  export: 1
  train: 8
  train_softgroup: 8

set-resources:
  library:
    mem_mb: (1000 + 400 * threads) * 2**(attempt - 1)
    runtime: 120 * 2**(attempt - 1)
