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


rule page:
    """The page on which a user checks and corrects a scene."""
    input:
        LIBRARY + "trees.json",
        SCENE + "scan.h5",
        SCENE + "objects.h5",
        SCENE + "alignments.json",
    output:
        SCENE + "report.html",
    log:
        LOGS + "page/{scene}.log",
    params:
        order=RUNS.order("page"),
    shell:
        JOB


rule report:
    """A run's figures, and the index of its pages."""
    input:
        RUNS.ask(RUNS.report_inputs),
    output:
        "results/{run}.json",
        "results/{run}/index.html",
    log:
        LOGS + "report.log",
    params:
        order=RUNS.order("report"),
    shell:
        JOB


onerror:
    RUNS.report_unfinished()
