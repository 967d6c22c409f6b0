# Tables 1 to 5 of the paper. `boxes` is the protocol: annotated, or instances for Table 4.
TRIAL = Path("results/{run}/paper_tables/{boxes}/{scene}")
TRIAL_LOGS = LOGS / "paper_tables/{boxes}/{scene}"


wildcard_constraints:
    boxes="annotated|instances",


rule trial_objects:
    """A scene's objects under one protocol."""
    input:
        SCENE / "scan.h5",
    output:
        TRIAL / "objects.h5",
    log:
        TRIAL_LOGS / "objects.log",
    group:
        "trials"
    conda:
        environment
    params:
        order=RUNS.experiment_order("objects"),
    shell:
        job("objects")


rule trial_embeddings:
    """Their embeddings, for the baselines that use them."""
    input:
        SCENE / "scan.h5",
        TRIAL / "objects.h5",
    output:
        TRIAL / "embeddings.json",
    log:
        TRIAL_LOGS / "embed_objects.log",
    group:
        "trials"
    conda:
        environment
    params:
        order=RUNS.experiment_order("embed_objects"),
    shell:
        job("embed_objects")


rule trials:
    """Every method on each object. One thread, since some methods gain more from a second."""
    input:
        LIBRARY / "trees.json",
        SCENE / "scan.h5",
        TRIAL / "objects.h5",
        lambda w: [TRIAL / "embeddings.json"] if w.boxes == "annotated" else [],
    output:
        TRIAL / "trials.json",
    log:
        TRIAL_LOGS / "trials.log",
    group:
        "trials"
    conda:
        environment
    resources:  # All of the card, since the trials are timed.
        gpu=RUNS.ask(GPU.cards),
        gpu_mb=RUNS.ask(GPU.whole),
    params:
        order=RUNS.experiment_order("trials"),
    shell:
        job("trials")


rule paper_tables:
    """The tables, and a plot of accuracy against evaluations and time."""
    input:
        expand(LIBRARY / "trees.json", run=TABLES_RUN),
        lambda _: RUNS.ask_experiments(TABLES_RUN, all_trials),
    output:
        report("results/paper_tables.json", category="Paper tables"),
        report("results/paper_tables.md", category="Paper tables"),
        report("results/paper_tables.png", category="Paper tables"),
    log:
        expand(LOGS / "paper_tables.log", run=TABLES_RUN),
    conda:
        environment
    params:
        order=RUNS.experiment_order("paper_tables"),
    shell:
        job("paper_tables")
