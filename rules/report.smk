rule picture:
    """The scan beside the result."""
    input:
        SCENE + "scan.h5",
        SCENE + "alignments.json",
    output:
        SCENE + "scene.png",
    log:
        LOGS + "picture/{scene}.log",
    params:
        order=RUNS.order("picture"),
    shell:
        JOB


rule report:
    """A run's figures."""
    input:
        RUNS.ask(RUNS.report_inputs),
    output:
        "results/{run}.json",
    log:
        LOGS + "report.log",
    params:
        order=RUNS.order("report"),
    shell:
        JOB


onerror:
    RUNS.report_unfinished()
