# These outputs are small manifests. What they name lies in the store, which all runs share.


rule library:
    """Simplify and sample the models, in shards."""
    input:
        generated_data,
    output:
        LIBRARY / "shards.json",
    log:
        LOGS / "library.log",
    conda:
        environment
    threads: workflow.cores
    params:
        order=RUNS.order("library"),
    shell:
        job("library")


rule embed:
    """A ShapeGF embedding of each model."""
    input:
        LIBRARY / "shards.json",
    output:
        LIBRARY / "embeddings.json",
    log:
        LOGS / "embed.log",
    group:
        "index"
    conda:
        environment
    threads: workflow.cores
    params:
        order=RUNS.order("embed"),
    shell:
        job("embed")


rule trees:
    """A HOC-Tree for each category."""
    input:
        LIBRARY / "embeddings.json",
    output:
        LIBRARY / "trees.json",
    log:
        LOGS / "trees.log",
    group:
        "index"
    conda:
        environment
    params:
        order=RUNS.order("trees"),
    shell:
        job("trees")


rule sheet:
    """A picture of how the library was understood."""
    input:
        LIBRARY / "shards.json",
    output:
        report(LIBRARY / "library.png", category="{run}", subcategory="Library"),
    log:
        LOGS / "sheet.log",
    conda:
        environment
    params:
        order=RUNS.order("sheet"),
    shell:
        job("sheet")


rule train:
    """Train ShapeGF on the run's library."""
    input:
        LIBRARY / "shards.json",
    output:
        "results/{run}/encoder.pt",
    log:
        LOGS / "train.log",
    conda:
        environment
    threads: workflow.cores
    resources:
        gpu=RUNS.ask(GPU.cards),
        gpu_mb=RUNS.ask(GPU.whole),
    params:
        order=RUNS.order("train"),
    shell:
        job("train")
