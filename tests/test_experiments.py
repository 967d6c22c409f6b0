import importlib
import json
import subprocess
import sys

import numpy as np
import pytest
from peer import PeerObjective
from pydantic import validate_call

from hocsearch.errors import InputError
from hocsearch.experiments import methods
from hocsearch.experiments.reference import agreement
from hocsearch.experiments.tables import make_tables
from hocsearch.files import read_json, write_json
from hocsearch.geometry.mesh import Mesh
from hocsearch.objects.views import Views
from hocsearch.pipeline.config import PROJECT, Config, default_config, merged
from hocsearch.pipeline.experiments import Experiments
from hocsearch.pipeline.jobs import Job
from hocsearch.pipeline.orders import order as order_for
from hocsearch.pipeline.plan import Plan
from hocsearch.scan.annotations import read_annotations
from hocsearch.settings import Weights
from hocsearch.validation import validate

SCENE, MODELS = "scene9000_00", 4
TINY = {
    "device": "cpu",
    "paper_tables": {
        "run": "tiny",
        "iterations": [3, 16, 50],
        "most_objects": {"annotated": 2, "instances": 1},
    },
    "pytorch3d": {"objects": 2, "candidates": 3, "views": 3, "pixels": 48},
    "runs": {
        "tiny": {
            "generate": {"models": {"chair": MODELS, "table": MODELS}, "rooms": 1},
            "settings": {
                "objects": {"views": 4, "pixels": 96},
                "search": {"iterations": 50},
                "refine": {"adam": {"steps": 2, "final_steps": 5}},
            },
        }
    },
}


def configured(changes):
    return validate(Config, merged(default_config().model_dump(), changes), "the test")


def run_job(stage, order, inputs, *outputs):
    run = validate_call(importlib.import_module(f"hocsearch.pipeline.jobs.{stage}").run)
    run(Job(list(inputs), list(outputs), 1), **json.loads(order)["arguments"])
    return outputs[0]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The folder of a small run, with its trials done."""
    folder, config = tmp_path_factory.mktemp("tiny"), configured(TINY)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        plan = Plan(config, "tiny")
        experiments = Experiments(config, plan)
        trials = experiments.trials()
    run_job("generate", order_for(plan, "generate"), [], plan.data)
    manifest = []
    for stage in ("library", "embed", "trees"):
        manifest = [run_job(stage, order_for(plan, stage), manifest, folder / f"{stage}.json")]
    scan = run_job("scan", order_for(plan, "scan", SCENE), [], folder / "scan.h5")
    for boxes, scene in trials:
        inputs = [*manifest, scan]
        for stage in ["objects", "embed_objects"] if boxes == "annotated" else ["objects"]:
            order = experiments.order(stage, scene, boxes)
            inputs.append(run_job(stage, order, inputs[1:], folder / f"{boxes}.{stage}"))
        order = experiments.order("trials", scene, boxes)
        run_job("trials", order, inputs, folder / f"{boxes}.trials")
    return folder, plan, experiments


@pytest.fixture(scope="module")
def report(tiny):
    folder, _, experiments = tiny
    inputs = [folder / name for name in ("trees.json", "annotated.trials", "instances.trials")]
    outputs = [folder / f"tables.{suffix}" for suffix in ("json", "md", "png")]
    return read_json(
        run_job("paper_tables", experiments.order("paper_tables", "", ""), inputs, *outputs)
    )


def rows_of(report, table):
    return {(row["method"], row["budget"]): row for row in report["tables"][table]["rows"]}


def test_exhaustive_search_finds_the_models_that_were_scanned(tiny, report):
    folder, plan, _ = tiny
    truths = read_annotations(plan.annotations)[SCENE]
    rows = read_json(folder / "annotated.trials")["rows"]
    winners = [row for row in rows if row["method"] == methods.EXHAUSTIVE]
    assert [row["model"] for row in winners] == [truths[int(row["id"])].model for row in winners]
    assert rows_of(report, "1")[methods.EXHAUSTIVE, None]["chamfer"]["metres"] < 0.05
    for row in rows:
        assert (row["rank"] == 1) == (row["model"] == truths[int(row["id"])].model)


def test_each_table_follows_its_protocol(report):
    annotated, instances = rows_of(report, "3") | rows_of(report, "1"), rows_of(report, "4")
    assert annotated[methods.EXHAUSTIVE, None]["evaluations"] == 4 * MODELS
    assert instances[methods.EXHAUSTIVE, None]["evaluations"] == 8 * MODELS
    for method in (methods.HOC, methods.RERANK):
        few, enough, more = (annotated[method, budget] for budget in (3, 16, 50))
        assert (few["evaluations"], few["budget_covers_all"]) == (3, 0)
        assert (enough["top_k"]["1"], enough["budget_covers_all"]) == (1, 1)
        assert more["seconds"] == enough["seconds"]  # The same search is not run again.
    assert {(methods.HOC_REFINED, 800), (methods.HOC, 1200)} <= instances.keys()
    for table in report["tables"].values():
        assert set(methods.ABLATIONS.values()) <= {row["method"] for row in table["rows"]}


def test_the_page_says_what_the_figures_rest_on(tiny, report):
    text = (tiny[0] / "tables.md").read_text(encoding="utf-8")
    assert "**generated**" in text and "a budget of 16 covers every candidate" in text
    assert "as paper_tables.most_objects.instances asks" in text
    assert all(table["protocol"] in text for table in report["tables"].values())


def test_each_ablation_switches_off_one_part_and_the_baseline_none_of_the_papers():
    config = default_config()
    paper, ours = (config.settings_with({"preset": name}, "") for name in ("paper", None))
    contenders = methods.Contenders(paper.search, paper.refine, ours.search, ours.refine)
    listed = {method.name: method for method in contenders.in_instance_boxes()}
    assert listed[methods.HOC_REFINED].refine == paper.refine
    assert listed[methods.HOC_REFINED].search.hoc == paper.search.hoc
    for part, name in methods.ABLATIONS.items():
        assert [key for key, on in listed[name].search.guided if not on] == [part]
    assert {method.refine.method for method in contenders.in_annotated_boxes([5])} == {"none"}


def trial(id, method, budget, seconds, rank=1, metres=None, category="chair", candidates=400):
    return {
        **{"scene": "room", "id": id, "category": category, "candidates": candidates},
        **{"method": method, "budget": budget, "evaluations": min(budget or 400, candidates)},
        **{"seconds": seconds, "view_seconds": 0.1, "rank": rank},
        **{"matched": metres is not None, "aligned": False},
        "chamfer": metres and {"metres": metres, "square_metres": metres**2},
    }


def test_tables_of_known_trials():
    annotated = [
        trial("0", methods.EXHAUSTIVE, None, 9),
        trial("0", methods.GUIDED, 100, 1, rank=5),
        trial("1", methods.EXHAUSTIVE, None, 3, category="table", candidates=80),
        trial("1", methods.GUIDED, 100, 2, rank=6, category="table", candidates=80),
    ]
    instances = [
        trial("0", methods.EXHAUSTIVE, None, 8, metres=0.4),
        trial("0", methods.GUIDED, 100, 1, metres=0.1),
        trial("1", methods.EXHAUSTIVE, None, 8),
        trial("1", methods.GUIDED, 100, 1, metres=0.5),
    ]
    report = {"tables": make_tables(annotated, instances, [1, 5], 0.6)}
    ours = rows_of(report, "2")[methods.GUIDED, 100]
    assert ours["top_k"] == {"1": 0, "5": 0.5}
    assert (ours["speedup"], ours["evaluations"], ours["budget_covers_all"]) == (4, 90, 0.5)
    per_category = report["tables"]["5"]["rows"]
    assert [(row["top_k"]["5"], row["speedup"]) for row in per_category] == [(1, 9), (0, 1.5)]
    exhaustive, ours = report["tables"]["4"]["rows"]
    assert (exhaustive["matched"], exhaustive["chamfer"]["metres"]) == (1, 0.4)
    assert (ours["matched"], ours["chamfer"]["metres"]) == (2, 0.3)
    assert ours["chamfer_common"]["metres"] == 0.1


def test_a_run_without_annotations_is_refused(tmp_path):
    config = configured({"runs": {"bare": {"scans": tmp_path, "library": tmp_path}}})
    with pytest.raises(InputError, match="need annotations, and the run bare has none"):
        Experiments(config, Plan(config, "bare")).trials()


def test_the_cases_hold_all_that_another_renderer_needs(tiny):
    folder, _, experiments = tiny
    inputs = [folder / name for name in ("trees.json", "scan.h5", "annotated.objects")]
    order = experiments.order("pytorch3d_cases", "", "")
    run_job("pytorch3d_cases", order, inputs, folder / "cases.npz", folder / "ours.json")
    cases, ours = dict(np.load(folder / "cases.npz")), read_json(folder / "ours.json")["objects"]
    assert cases["candidates"].tolist() == [3, 3] and cases["0/scan"].shape == (3, 36, 48)
    weights = Weights(**dict(zip(Weights.model_fields, cases["weights"], strict=True)))
    for index, record in enumerate(ours):
        names = "pixel_from_scan", "scan", "background", "sensor", "points"
        *views, points = (cases[f"{index}/{name}"] for name in names)
        peer = PeerObjective(Views(*views), points, weights)
        for number, answer in enumerate(record["ours"]):
            names = "vertices", "faces", "samples", "pose"
            *mesh, samples, pose = (cases[f"{index}/{number}/{name}"] for name in names)
            assert answer["loss"] == pytest.approx(peer.loss(Mesh(*mesh), samples, pose), rel=0.01)


def answer(loss, gradient, seconds):
    times = {"loss_seconds": seconds, "gradient_seconds": 2 * seconds}
    return {"loss": loss, "gradient": gradient, **times}


def test_agreement_of_known_answers():
    ours = [[answer(loss, [1, 0], 1) for loss in own] for own in ([1, 2, 3], [1.5])]
    theirs = [[answer(loss, [1, 0], 50) for loss in (2, 1.6, 3)], [answer(1.5, [1, 1], 50)]]
    figures = agreement(ours, theirs)
    assert figures["loss"] == pytest.approx(
        {"mean_relative_error": 0.75 / 4, "max_relative_error": 0.5}
    )
    assert figures["ranking"] == {
        "objects": 2,
        "same_winner": 1,
        "pairs": 3,
        "pairs_in_same_order": 2,
    }
    assert figures["gradient"]["max_angle_degrees"] == pytest.approx(45)
    assert figures["seconds"]["gradient"] == {"ours": 2, "reference": 100, "speedup": 50}


def test_snakemake_plans_both_targets(tmp_path):
    write_json(tmp_path / "tiny.json", TINY)
    targets = ["results/paper_tables.json", "results/tiny/pytorch3d.json"]
    command = [sys.executable, "-m", "snakemake", *targets, "--dry-run", "--cores", "1"]
    command += ["--snakefile", PROJECT / "workflow" / "Snakefile", "--configfile", "tiny.json"]
    planned = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert planned.stdout.count("rule trials:") == 2
    assert "rule pytorch3d_objective:" in planned.stdout and "rule report:" not in planned.stdout
