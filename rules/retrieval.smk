# A run with a `benchmark`: ObjectNN or a stand-in. library.smk prepares its targets.


ruleorder: gather > generate


rule stand_in:
    """Generated furniture, or ModelNet and labelled scans, in ObjectNN's layout."""
    output:
        directory("results/{run}/stand_in"),
    log:
        LOGS / "stand_in.log",
    wildcard_constraints:
        run=BENCHMARK,
    conda:
        environment
    params:
        order=benchmark_order("stand_in"),
    shell:
        job("stand_in")


rule gather:
    """The data set's tables, and links to its targets and queries."""
    input:
        benchmark(lambda plan, _: plan.stand_in()),
    output:
        directory("results/{run}/data"),
    log:
        LOGS / "gather.log",
    wildcard_constraints:
        run=BENCHMARK,
    conda:
        environment
    params:
        order=benchmark_order("gather"),
    shell:
        job("gather")


rule rank:
    """Train or index one system, and answer the test queries. One thread, since they are timed."""
    input:
        "results/{run}/data",
        LIBRARY / "trees.json",
        benchmark(lambda plan, system: plan.rankings(used_by=system)),
    output:
        directory("results/{run}/rankings/{system}"),
    log:
        LOGS / "rank/{system}.log",
    wildcard_constraints:
        run=BENCHMARK,
        system=r"\w+",
    conda:
        environment
    resources:
        gpu=RUNS.ask(GPU.cards),
        gpu_mb=RUNS.ask(GPU.whole),
    params:
        order=benchmark_order("rank"),
    shell:
        job("rank")


rule grade:
    """Every system's measures, and the track's Figures 8 and 9."""
    input:
        "results/{run}/data",
        LIBRARY / "trees.json",
        benchmark(lambda plan, _: plan.rankings()),
    output:
        report("results/{run}.json", category="{run}"),
        report("results/{run}_curves.png", category="{run}"),
        report("results/{run}_categories.png", category="{run}"),
        "results/{run}/curves.json",
    log:
        LOGS / "grade.log",
    wildcard_constraints:
        run=BENCHMARK,
    conda:
        environment
    params:
        order=benchmark_order("grade"),
    shell:
        job("grade")
