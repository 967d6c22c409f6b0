# Our objective against the paper's renderer, on the first scene of a run.
REFERENCE = Path("results/{run}/pytorch3d")


rule pytorch3d_cases:
    """Choose candidates, and score and time them ourselves."""
    input:
        LIBRARY / "trees.json",
        first_scene,
    output:
        REFERENCE / "cases.npz",
        REFERENCE / "ours.json",
    log:
        LOGS / "pytorch3d_cases.log",
    conda:
        environment
    params:
        order=RUNS.experiment_order("pytorch3d_cases"),
    shell:
        job("pytorch3d_cases")


rule pytorch3d_objective:
    """Score and time them with PyTorch3D, in its own environment."""
    input:
        script=Path(workflow.basedir).parent / "scripts" / "pytorch3d_objective.py",
        cases=REFERENCE / "cases.npz",
    output:
        REFERENCE / "reference.json",
    log:
        LOGS / "pytorch3d_objective.log",
    conda:
        "../envs/pytorch3d.yaml"
    params:
        python=str(RUNS.config.pytorch3d.python or "python"),
    shell:
        "{params.python:q} {input:q} {output:q} 2>&1 | tee {log:q}"


rule pytorch3d:
    """Compare losses, rankings, gradients and times."""
    input:
        REFERENCE / "ours.json",
        REFERENCE / "reference.json",
    output:
        "results/{run}/pytorch3d.json",
    log:
        LOGS / "pytorch3d.log",
    conda:
        environment
    params:
        order=RUNS.experiment_order("pytorch3d"),
    shell:
        job("pytorch3d")
