# Tables 1 to 5 of the paper. `boxes` is the protocol: annotated, or instances for Table 4.
TRIAL = "results/{run}/paper_tables/{boxes}/{scene}/"
TRIAL_LOGS = LOGS + "paper_tables/{boxes}/{scene}/"
TABLES_RUN = RUNS.config.paper_tables.run


wildcard_constraints:
    boxes="annotated|instances",


def all_trials(experiments):
    return [
        TRIAL.format(run=TABLES_RUN, boxes=boxes, scene=scene) + "trials.json"
        for boxes, scene in experiments.trials()
    ]


rule trial_objects:
    """A scene's objects under one protocol."""
    input:
        SCENE + "scan.h5",
    output:
        TRIAL + "objects.h5",
    log:
        TRIAL_LOGS + "objects.log",
    params:
        order=RUNS.experiment_order("objects"),
    shell:
        JOB.replace("{rule}", "objects")


rule trial_embeddings:
    """Their embeddings, for the baselines that use them."""
    input:
        SCENE + "scan.h5",
        TRIAL + "objects.h5",
    output:
        TRIAL + "embeddings.json",
    log:
        TRIAL_LOGS + "embed_objects.log",
    params:
        order=RUNS.experiment_order("embed_objects"),
    shell:
        JOB.replace("{rule}", "embed_objects")


rule trials:
    """Every method on each object. One thread, since some methods gain more from a second."""
    input:
        LIBRARY + "trees.json",
        SCENE + "scan.h5",
        TRIAL + "objects.h5",
        lambda w: [TRIAL + "embeddings.json"] if w.boxes == "annotated" else [],
    output:
        TRIAL + "trials.json",
    log:
        TRIAL_LOGS + "trials.log",
    resources:  # All of the card, since the trials are timed.
        gpu=RUNS.ask(GPU.cards),
        gpu_mb=RUNS.ask(GPU.whole),
    params:
        order=RUNS.experiment_order("trials"),
    shell:
        JOB


rule paper_tables:
    """The tables, and a plot of accuracy against evaluations and time."""
    input:
        LIBRARY.format(run=TABLES_RUN) + "trees.json",
        lambda _: RUNS.ask_experiments(TABLES_RUN, all_trials),
    output:
        multiext("results/paper_tables", ".json", ".md", ".png"),
    log:
        LOGS.format(run=TABLES_RUN) + "paper_tables.log",
    params:
        order=RUNS.experiment_order("paper_tables"),
    shell:
        JOB
