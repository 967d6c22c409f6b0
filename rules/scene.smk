rule scene:
    """Group, support and judge the objects, and obey the user's overrides."""
    input:
        LIBRARY / "trees.json",
        SCENE / "scan.h5",
        SCENE / "objects.h5",
        SCENE / "found.json",
    output:
        SCENE / "alignments.json",
    log:
        LOGS / "scene/{scene}.log",
    group:
        "scene"
    conda:
        environment
    threads: cores_per_scene
    resources:
        gpu=RUNS.ask(GPU.cards),
        gpu_mb=RUNS.ask(GPU.for_search),
    params:
        order=RUNS.order("scene"),
    shell:
        job("scene")


rule export:
    """The scene in each of `export.formats`."""
    input:
        SCENE / "scan.h5",
        SCENE / "objects.h5",
        SCENE / "alignments.json",
    output:
        directory(SCENE / "export"),
    log:
        LOGS / "export/{scene}.log",
    group:
        "scene"
    conda:
        environment
    threads: cores_beside
    params:
        order=RUNS.order("export"),
    shell:
        job("export")
