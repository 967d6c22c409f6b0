rule detect:
    """Find the objects, and score that against the scan's labels if it has any."""
    input:
        SCENE / "scan.h5",
    output:
        SCENE / "detected.h5",
        SCENE / "instances.json",
    log:
        LOGS / "detect/{scene}.log",
    group:
        "scene"
    conda:
        environment
    threads: cores_per_scene
    resources:
        gpu=RUNS.ask(GPU.cards),
        gpu_mb=RUNS.ask(GPU.whole),
    params:
        order=RUNS.order("detect"),
    shell:
        job("detect")


rule verify:
    """Fit a model to each detection, to drop, merge, rename, split and trim them."""
    input:
        LIBRARY / "trees.json",
        SCENE / "scan.h5",
        SCENE / "detected.h5",
    output:
        SCENE / "verified.h5",
    log:
        LOGS / "verify/{scene}.log",
    group:
        "scene"
    conda:
        environment
    threads: cores_per_scene
    resources:
        gpu=RUNS.ask(GPU.cards),
        gpu_mb=RUNS.ask(GPU.for_search),
    params:
        order=RUNS.order("verify"),
    shell:
        job("verify")


rule train_softgroup:
    """Train SoftGroup on the run's labelled scans."""
    input:
        RUNS.ask(lambda plan: scene_files(plan, plan.scenes, ["scan.h5"])),
    output:
        "results/{run}/softgroup.pt",
    log:
        LOGS / "train_softgroup.log",
    conda:
        environment
    threads: workflow.cores
    resources:
        gpu=RUNS.ask(GPU.cards),
        gpu_mb=RUNS.ask(GPU.whole),
    params:
        order=RUNS.order("train_softgroup"),
    shell:
        job("train_softgroup")
