rule picture:
    """The scan beside the result."""
    input:
        SCENE / "scan.h5",
        SCENE / "alignments.json",
    output:
        report(
            SCENE / "scene.png",
            category="{run}",
            subcategory="Scenes",
            labels={"scene": "{scene}"},
        ),
    log:
        LOGS / "picture/{scene}.log",
    group:
        "scene"
    conda:
        environment
    params:
        order=RUNS.order("picture"),
    shell:
        job("picture")


rule page:
    """The page on which a user checks and corrects a scene."""
    input:
        LIBRARY / "trees.json",
        SCENE / "scan.h5",
        SCENE / "objects.h5",
        SCENE / "alignments.json",
    output:
        SCENE / "report.html",
    log:
        LOGS / "page/{scene}.log",
    group:
        "scene"
    conda:
        environment
    threads: cores_beside
    params:
        order=RUNS.order("page"),
    shell:
        job("page")


rule report:
    """A run's figures, and the index of its pages."""
    input:
        RUNS.ask(RUNS.report_inputs),
    output:
        report(
            "results/{run}.json",
            category="{run}",
            subcategory="Figures",
            labels=lambda w: headline(Path("results", f"{w.run}.json")),
        ),
        "results/{run}/index.html",
    log:
        LOGS / "report.log",
    conda:
        environment
    threads: workflow.cores
    params:
        order=RUNS.order("report"),
    shell:
        job("report")


onerror:
    RUNS.report_unfinished()
