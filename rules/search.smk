rule embed_objects:
    """Embeddings of the scanned objects, for the strategies embedding and rerank."""
    input:
        SCENE / "scan.h5",
        SCENE / "objects.h5",
    output:
        SCENE / "embeddings.json",
    log:
        LOGS / "embed_objects/{scene}.log",
    group:
        "scene"
    conda:
        environment
    params:
        order=RUNS.order("embed_objects"),
    shell:
        job("embed_objects")


rule search:
    """Find and refine a model for each object."""
    input:
        LIBRARY / "trees.json",
        SCENE / "scan.h5",
        SCENE / "objects.h5",
        object_embeddings,
    output:
        SCENE / "found.json",
        SCENE / "seconds.json",
    log:
        LOGS / "search/{scene}.log",
    group:
        "scene"
    conda:
        environment
    threads: cores_per_scene
    resources:
        gpu=RUNS.ask(GPU.cards),
        gpu_mb=RUNS.ask(GPU.for_search),
    params:
        order=RUNS.order("search"),
    shell:
        job("search")
