rule generate:
    """Procedural furniture in simulated RGB-D rooms, in the real data sets' formats."""
    output:
        directory("results/{run}/data"),
    log:
        LOGS / "generate.log",
    conda:
        environment
    threads: workflow.cores
    params:
        order=RUNS.order("generate"),
    shell:
        job("generate")
