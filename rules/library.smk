# These outputs are small manifests. What they name lies in the store, which all runs share.


rule library:
    """Simplify and sample the models, in shards."""
    input:
        generated_data,
    output:
        LIBRARY + "shards.json",
    log:
        LOGS + "library.log",
    threads: workflow.cores
    params:
        order=RUNS.order("library"),
    shell:
        JOB


rule embed:
    """A ShapeGF embedding of each model."""
    input:
        LIBRARY + "shards.json",
    output:
        LIBRARY + "embeddings.json",
    log:
        LOGS + "embed.log",
    threads: workflow.cores
    params:
        order=RUNS.order("embed"),
    shell:
        JOB


rule trees:
    """A HOC-Tree for each category."""
    input:
        LIBRARY + "embeddings.json",
    output:
        LIBRARY + "trees.json",
    log:
        LOGS + "trees.log",
    params:
        order=RUNS.order("trees"),
    shell:
        JOB


rule sheet:
    """A picture of how the library was understood."""
    input:
        LIBRARY + "shards.json",
    output:
        LIBRARY + "library.png",
    log:
        LOGS + "sheet.log",
    params:
        order=RUNS.order("sheet"),
    shell:
        JOB


rule train:
    """Train ShapeGF on the run's library."""
    input:
        LIBRARY + "shards.json",
    output:
        "results/{run}/encoder.pt",
    log:
        LOGS + "train.log",
    threads: workflow.cores
    resources:
        gpu=RUNS.ask(GPU.cards),
        gpu_mb=RUNS.ask(GPU.whole),
    params:
        order=RUNS.order("train"),
    shell:
        JOB
