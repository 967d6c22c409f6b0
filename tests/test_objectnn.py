"""The retrieval benchmark: its tables, submissions, measures, stand-ins and rules."""

import json
import math
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import harness
import numpy as np
import pytest
import trimesh
from PIL import Image
from typer.testing import CliRunner

from hocsearch.cli import app
from hocsearch.errors import InputError
from hocsearch.files import write_json
from hocsearch.generate.dice import Dice
from hocsearch.generate.furniture import make_piece
from hocsearch.generate.glimpse import glimpse
from hocsearch.geometry.mesh import Mesh, area_vectors, joined
from hocsearch.pipeline.benchmarks import BenchmarkPlan
from hocsearch.pipeline.config import PROJECT, Run, default_config
from hocsearch.pipeline.jobs import Job
from hocsearch.pipeline.jobs import grade as grade_job
from hocsearch.pipeline.jobs import rank as rank_job
from hocsearch.pipeline.plan import Plan
from hocsearch.retrieval import stand_ins
from hocsearch.retrieval.grading import Answer, grade, mean_curve, random_answers, read_answers
from hocsearch.retrieval.layout import gather
from hocsearch.retrieval.measures import measure
from hocsearch.retrieval.objectnn import open_gallery, read_examples, read_query
from hocsearch.retrieval.registry import system_names
from hocsearch.retrieval.submission import read_ranking, read_submission, write_ranking
from hocsearch.retrieval.tables import Label, read_tables
from hocsearch.retrieval.types import Query, Ranking
from hocsearch.scan.types import Scan

HEADER = "fullId,category,subcategory\n"
TARGETS = "wss.a,Chair,Stool\nwss.b,Chair,Bench\nwss.c,Table,Round;Side\n"


@pytest.mark.parametrize(
    ("hits", "relevant", "expected"),
    [  # precision, recall, F, AP, NDCG, first and second tier
        ([0, 1, 0], 1, (1 / 3, 1, 1 / 2, 1 / 2, 0.31546, 0, 1 / 2)),
        ([0, 0, 1], 2, (1 / 3, 1 / 2, 2 / 5, 1 / 6, 0, 0, 1 / 3)),
        ([1, 1, 0, 0, 0], 2, (2 / 5, 1, 4 / 7, 1, 1, 1, 1 / 2)),
        ([1, 0, 1, 0], 3, (1 / 2, 2 / 3, 4 / 7, 5 / 9, 2.5 / (2 + 1 / math.log2(3)), 2 / 3, 1 / 2)),
        ([1], 4, (1, 1 / 4, 2 / 5, 1 / 4, 1, 1 / 4, 1)),
        ([0, 0], 3, (0,) * 7),
    ],
)
def test_measures_of_worked_examples(hits, relevant, expected):
    assert measure(np.array(hits, bool), relevant) == pytest.approx(expected, abs=1e-5)


def test_rankings_are_cut_at_the_size_of_the_class_and_officially_at_1000():
    targets = [Label(f"wss.{n}", "AB"[n >= 2], "yz"[n > 0]) for n in range(1200)]
    late = np.array([0, *range(2, 1200), 1])
    answers = [Answer(Label("snn.1", "A", "x;y"), late), Answer(Label("sim.2", "B", "x"), late)]
    figures = grade(answers, targets)
    assert figures["by_origin"]["real"] == figures["by_category"]["A"]
    assert [figures["by_origin"]["real"][key] for key in ("precision", "recall", "map")] == [
        0.5
    ] * 3
    assert figures["by_origin"]["simulated"]["recall"] == pytest.approx(1197 / 1198, abs=1e-4)
    assert figures["official"]["recall"] == pytest.approx((1 / 2 + 999 / 1198) / 2, abs=1e-4)
    assert figures["subcategories"]["map"] == 1  # No target has the second query's.
    points = mean_curve([answers[0]._replace(targets=np.array([5, 0, 1]))], targets)
    assert points["recall"][:4] == [0, 0.5, 1, 1] and len(points["recall"]) == 1000
    assert points["precision"][:4] == [0, 0.5, 0.6667, 0.5]


def test_the_tracks_tables_and_examples(real_data):
    folder = real_data / "objectnn-labels"
    tables = read_tables(folder)
    assert list(map(len, tables)) == [3308, 830, 410, 427]  # The paper trains on 830.
    sizes = Counter(target.category for target in tables.targets)
    assert len(sizes) == 20
    expected = np.mean([sizes[query.category] / 3308 for query in tables.test])
    guesses = random_answers(tables)[: 2 * len(tables.test)]
    assert grade(guesses, tables.targets)["precision"] == pytest.approx(expected, abs=0.003)
    answers = {answer.query.id: answer for answer in read_answers(folder / "examples", tables)}
    assert sorted(len(answer.targets) for answer in answers.values()) == [7, 38, 3308]
    bags = grade([answers["snn.231_934338"]], tables.targets)  # It lists just that class.
    assert bags["map"] == bags["ndcg"] == bags["official"]["f_score"] == 1
    shown = CliRunner().invoke(app, ["grade", str(folder / "examples"), "--labels", str(folder)])
    assert "queries that have a file" in shown.output and "second_tier" in shown.output


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing\n\n", "is empty"),
        ("wss.a 0\nwss.x 1\n", "unknown id 'wss.x' at rank 2"),
        ("wss.a 0\nwss.b 1\nwss.a 2\n", "repeats wss.a, at ranks 1 and 3"),
        ("wss.a 0\nwss.b\n", "line 2"),
    ],
)
def test_a_faulty_ranking_is_refused(tmp_path, text, cause):
    (tmp_path / "snn.1").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_ranking(tmp_path / "snn.1", {"wss.a", "wss.b"})


def test_submissions_are_written_and_read(tmp_path):
    write_ranking(tmp_path / "snn.1", ["wss.b", "wss.a"], [0.25, 3])
    assert (tmp_path / "snn.1").read_text() == "wss.b 0.25\nwss.a 3\n"
    (tmp_path / "snn.2").write_bytes(b"\xef\xbb\xbf# mine\r\nwss.a\t9\r\n\r\nwss.b 1 \r\n")
    found = read_submission(tmp_path, ["snn.1", "snn.2", "snn.3"], ["wss.a", "wss.b"])
    assert found == {"snn.1": ["wss.b", "wss.a"], "snn.2": ["wss.a", "wss.b"]}
    with pytest.raises(InputError, match="repeats"):
        write_ranking(tmp_path / "snn.3", ["wss.a", "wss.a"], [0, 1])
    (tmp_path / "snn.2").rename(tmp_path / "snn.2.txt")
    with pytest.raises(InputError, match="without an extension"):
        read_submission(tmp_path, ["snn.1", "snn.2"], ["wss.a", "wss.b"])


@pytest.fixture
def download(tmp_path):
    """Targets among the training rows, no test labels, and meshes named without the prefix."""
    folder = tmp_path / "objectnn"
    for name, text in {
        "train.csv": f"{HEADER}snn.1,Chair,Stool\n{TARGETS}",
        "validation.csv": f"{HEADER}snn.2,Table,Side\n",
        "test.csv": f"{HEADER}snn.3b,,\n",
        "evaluation/test.csv": f"\ufeff{HEADER}snn.3b,Chair,Bench\r\n\r\n",
        **{f"shapenet/{id}.{suffix}": "" for id in "abc" for suffix in ("obj", "mtl")},
        **{f"scenenn/{id}.ply": "" for id in ("1", "2", "3b")},
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_the_download_is_gathered(download, tmp_path):
    gather(download, tmp_path / "data")
    tables = read_tables(tmp_path / "data")
    assert [[label.id for label in table] for table in tables] == [
        *(["wss.a", "wss.b", "wss.c"], ["snn.1"], ["snn.2"], ["snn.3b"])
    ]
    assert tables.test[0] == ("snn.3b", "Chair", "Bench")
    assert (tmp_path / "data/library/Table/wss.c.obj").samefile(download / "shapenet/c.obj")
    assert (tmp_path / "data/queries/snn.3b.ply").samefile(download / "scenenn/3b.ply")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("evaluation/test.csv", None, "gives the category of snn.3b"),
        ("scenenn/2.ply", None, "lacks the meshes of 1 of its 6 .* snn.2. Download"),
        ("shapenet/a.off", "", "meshes of one id"),
        ("validation.csv", "snn.1,Chair,Stool", "snn.1 in both train and validation"),
        ("validation.csv", "snn.2,Sofa,Couch", "No target .* 'Sofa'"),
        ("targets.csv", "wss.a,Table,Side", "contradicts"),
        ("targets.csv", "wss.d,../Table,Side", "line 1"),
    ],
)
def test_a_faulty_download_is_refused(download, tmp_path, name, text, cause):
    (download / name).unlink() if text is None else (download / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        gather(download, tmp_path / "data")


def test_a_query_is_stood_upright_and_an_empty_one_refused(tmp_path):
    trimesh.PointCloud([(0, 0, 0), (1, 2, 3)]).export(tmp_path / "cloud.ply")
    mesh = read_query(tmp_path / "cloud.ply", "y").mesh
    assert mesh.vertices[1].tolist() == [1, -3, 2] and mesh.faces.shape == (0, 3)
    trimesh.PointCloud([(1, 2, 3)] * 5).export(tmp_path / "dot.ply")
    with pytest.raises(InputError, match="dot is empty"):
        read_query(tmp_path / "dot.ply", "y")
    with pytest.raises(InputError, match="none is empty"):
        Query("none", Mesh(np.empty((0, 3)), mesh.faces))


def test_a_glimpse_shows_part_of_the_object_and_nothing_else():
    ball = trimesh.creation.icosphere(3, 0.3)
    seen = glimpse(Mesh(ball.vertices, ball.faces), Dice(0))
    outwards = seen.vertices - (0, 0, 0.3)
    assert np.quantile(np.abs(np.linalg.norm(outwards, axis=1) - 0.3), 0.95) < 0.025
    areas = area_vectors(seen)
    assert 0.3 < np.linalg.norm(areas, axis=1).sum() / ball.area < 0.9
    assert np.mean((areas * outwards[seen.faces[:, 0]]).sum(axis=1) > 0) > 0.95


def labelled(name, labels):
    balls = [trimesh.creation.icosphere(2, 0.3).apply_translation((n, 0, 1)) for n in labels]
    mesh = joined([Mesh(ball.vertices, ball.faces) for ball in balls])
    return Scan(
        name, mesh, None, np.repeat(list(labels), len(balls[0].vertices)), labels, np.eye(4)
    )


def test_the_real_stand_in_keeps_models_and_rooms_apart(tmp_path):
    for split, indices in {"train": [0, 1], "test": [1, 2, 3, 4, 5]}.items():
        (home := tmp_path / "ModelNet10" / "chair" / split).mkdir(parents=True)
        for index in indices:
            inches = trimesh.Trimesh(*make_piece(0, "chair", index).mesh).apply_scale(1 / 0.0254)
            inches.export(home / f"{split}_{index}.off")
    first = labelled("scene0001_00", {0: "wall", 1: "office chair", 2: "chair mat"})
    scans = [("train", first), ("test", labelled("scene0002_00", {4: "chair"}))]
    stand_ins.write_real(tmp_path / "files", tmp_path / "ModelNet10", scans, 9, 9)
    gather(tmp_path / "files", tmp_path / "data")
    targets, *splits = ([label.id for label in table] for table in read_tables(tmp_path / "data"))
    assert targets == ["wss.train_0", "wss.train_1"]
    assert [len(ids) for ids in splits] == [3, 1, 2]  # test_1 is a copy of a target.
    assert (splits[0][-1], splits[2][-1]) == ("snn.scene0001_00_1", "snn.scene0002_00_4")
    simulated, real = (example.query.mesh for example in read_examples(tmp_path / "data", "test"))
    assert real.vertices.mean(axis=0) == pytest.approx((4, 0, 1), abs=1e-5)
    height = make_piece(0, "chair", int(splits[2][0][-1])).size[2]
    assert simulated.vertices[:, 2].max() == pytest.approx(height, abs=0.05)
    again = [*scans, ("test", replace(first, name="scene0001_01"))]
    with pytest.raises(InputError, match="scene0001 is scanned in both"):
        stand_ins.write_real(tmp_path / "other", tmp_path / "ModelNet10", again, 1, 0)


def test_the_jobs_grade_a_right_and_a_wrong_system(tmp_path, monkeypatch):
    def build_system(name, task):
        assert {example.category for example in task.training} == {"table", "trash bin"}

        def by_size(query, sign):
            wide = np.ptp(query.mesh.vertices[:, :2], axis=0).max() > 0.6
            wrong = np.equal(task.gallery.categories, "table") != wide
            return Ranking(np.argsort(sign * wrong), np.sort(sign * wrong))

        return {"right": lambda query: by_size(query, 1), "wrong": lambda query: by_size(query, -1)}

    monkeypatch.setattr(stand_ins, "DESIGNERS", ["table", "trash bin"])
    monkeypatch.setattr(rank_job, "build_system", build_system)
    stand_ins.write_generated(tmp_path / "files", 2, 4)
    gather(tmp_path / "files", data := tmp_path / "data")
    manifest = harness.manifest_of(data / "library", up="z")
    gallery = open_gallery(data, manifest)
    for model, label in enumerate(gallery.ids):
        vertices = trimesh.load(next(data.glob(f"library/*/{label}.obj"))).vertices
        assert np.ptp(gallery.mesh(model).vertices, axis=0)[2] == pytest.approx(
            np.ptp(vertices, axis=0)[2] / np.ptp(vertices, axis=0).max(), abs=0.01
        )
    write_json(tmp_path / "trees.json", manifest)
    inputs = [data, tmp_path / "trees.json"]
    rank_job.run(Job(inputs, [tmp_path / "toy"], 1), "toy", "small", "alexnet", 0, "y", "cpu")
    outputs = [tmp_path / name for name in ("toy.json", "a.png", "b.png", "curves.json")]
    grade_job.run(Job([*inputs, tmp_path / "toy"], outputs, 1), "toy", "generated", "small")
    report = json.loads(outputs[0].read_text())
    for name, value in {"right": 1, "wrong": 0}.items():
        entry = report["systems"][name]
        assert [entry[key] for key in ("precision", "recall", "map", "ndcg")] == [value] * 4
        assert entry["seconds_per_query"] >= 0
    assert report["chance"]["precision"] == pytest.approx(0.5, abs=0.15)
    assert all(np.asarray(Image.open(path)).std() > 10 for path in outputs[1:3])


def orders(**benchmark):
    config = default_config().model_copy(update={"runs": {"run": Run(benchmark=benchmark)}})
    plan = BenchmarkPlan(Plan(config, "run"))
    return {stage: plan.order(stage, system_names()[0]) for stage in ("gather", "rank", "grade")}


def test_a_change_reruns_only_the_jobs_that_use_it(download):
    def changed(before, **benchmark):
        return {job for job, order in orders(**benchmark).items() if order != before[job]}

    before = orders(folder=download)
    assert changed(before, folder=download, systems=system_names()[:1]) == set()
    assert changed(before, folder=download, seed=1) == {"rank"}
    (download / "scenenn" / "1.ply").write_text("another")
    assert changed(before, folder=download) == {"gather"}
    shutil.rmtree(download / "shapenet")
    with pytest.raises(InputError, match=r"lacks the meshes of 3 .*github.com/hkust-vgd/shrec17"):
        orders(folder=download)
    with pytest.raises(InputError, match="ObjectNN is not in"):
        orders(folder=download / "elsewhere")


def test_only_a_benchmark_loads_retrieval_code_and_it_has_a_job_per_system(tmp_path):
    program = f"""
import sys
from snakemake.cli import args_to_api, parse_args
for run in "demo", "retrieval_demo":
    options = ["-n", "-c1", "-s", {str(PROJECT / "workflow/Snakefile")!r}]
    assert args_to_api(*reversed(parse_args([f"results/{{run}}.json", *options])))
    assert ("hocsearch.retrieval" in sys.modules) == (run != "demo")
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    jobs = (done.stdout + done.stderr).splitlines()
    assert jobs.count("rule rank:") == len(system_names()) and jobs.count("rule grade:") == 1
