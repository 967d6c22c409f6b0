import pickle
import subprocess
import sys

import h5py
import numpy as np
import pytest
from scipy.cluster.vq import kmeans as scipy_kmeans

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.tree.build import build_trees, cluster
from hocsearch.tree.kmeans import kmeans
from hocsearch.tree.nodes import Tree, branch
from hocsearch.tree.storage import read_tree, write_tree


def random_embeddings(count, seed=0, size=16):
    return np.random.default_rng(seed).normal(size=(count, size)).astype(np.float32)


def models_below(tree, node):
    children = tree.children(node)
    if not len(children):
        return [int(tree.model[node])]
    return [model for child in children for model in models_below(tree, child)]


def columns(tree):
    named = {name: values.tolist() for name, values in tree.properties.items()}
    return tree.parent.tolist(), tree.model.tolist(), named


@pytest.mark.parametrize("count", [1, 2, 5, 6, 137])
@pytest.mark.parametrize("k", [2, 5])
def test_each_model_has_one_leaf_and_each_cluster_its_central_member(count, k):
    embeddings = random_embeddings(count)
    tree = cluster(embeddings, k, 0)
    assert sorted(tree.model[tree.leaves]) == list(range(count))
    assert (tree.parent < np.arange(len(tree.parent))).all()
    for node in np.setdiff1d(np.arange(len(tree.parent)), tree.leaves):
        assert min(2, count) <= len(tree.children(node)) <= k
        members = models_below(tree, node)
        distance = np.linalg.norm(embeddings - embeddings[members].mean(axis=0), axis=1)
        assert tree.model[node] in members
        assert distance[tree.model[node]] == pytest.approx(distance[members].min(), abs=1e-5)
    assert columns(cluster(embeddings, k, 0)) == columns(tree)


def test_a_planted_hierarchy_is_recovered():
    family, genus = np.arange(125) // 25, np.arange(125) // 5
    embeddings = (
        random_embeddings(5, 1)[family] * 400
        + random_embeddings(25, 2)[genus] * 20
        + random_embeddings(125, 3)
    )
    tree = cluster(embeddings, 5, 0)
    for depth, size in [(1, 25), (2, 5)]:
        groups = [sorted(models_below(tree, node)) for node in np.flatnonzero(tree.depth == depth)]
        assert sorted(groups) == np.arange(125).reshape(-1, size).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_kmeans_is_as_tight_as_scipy(seed):
    points = random_embeddings(400, seed, size=4)
    labels = kmeans(points, 5, np.random.default_rng(seed))
    ours = sum(points[labels == i].var(axis=0).sum() * (labels == i).sum() for i in range(5))
    centres, _ = scipy_kmeans(points, 5, rng=seed)
    assert ours < 1.03 * ((points[:, None] - centres) ** 2).sum(axis=2).min(axis=1).sum()


@pytest.mark.parametrize(
    ("embeddings", "deepest"),
    [
        (np.full((3000, 8), 0.1, np.float32), 5),
        (np.repeat(random_embeddings(3), [2000, 1, 1], axis=0), 6),
        (1 + 1e-7 * random_embeddings(1000), 12),
        (np.eye(120), 8),
        (2.0 ** -np.arange(120)[:, None], 8),
    ],
    ids=["identical", "nearly all identical", "rounding noise", "equidistant", "geometric"],
)
def test_degenerate_embeddings_give_shallow_trees(embeddings, deepest):
    tree = cluster(embeddings, 5, 0)
    assert sorted(tree.model[tree.leaves]) == list(range(len(embeddings)))
    assert tree.depth.max() <= deepest


def test_children_leaves_and_depth_match_a_walk():
    rng = np.random.default_rng(0)
    parent = [-1] + [rng.integers(max(0, node - 9), node) for node in range(1, 300)]
    tree = Tree(np.array(parent, np.int32), np.zeros(300, np.int32))
    depth = [0]
    for above in parent[1:]:
        depth.append(depth[above] + 1)
    assert tree.depth.tolist() == depth
    assert tree.leaves.tolist() == [node for node in range(300) if node not in parent]
    for node in range(300):
        assert tree.children(node).tolist() == [n for n in range(300) if parent[n] == node]


def test_category_and_pose_nodes_make_figure_3():
    counts = [30, 1, 7]
    plain = [cluster(random_embeddings(count), 5, 0) for count in counts]
    tree = branch("category", [branch("pose", [each] * 4) for each in plain])
    category, pose = tree.properties["category"], tree.properties["pose"]
    candidates = np.column_stack([category, pose, tree.model])[tree.leaves].tolist()
    assert sorted(candidates) == [
        [c, p, m] for c, count in enumerate(counts) for p in range(4) for m in range(count)
    ]
    assert category[tree.children(0)].tolist() == [0, 1, 2]
    for node, subtree in zip(tree.children(0), plain, strict=True):
        assert pose[tree.children(node)].tolist() == [0, 1, 2, 3]
        assert models_below(tree, tree.children(node)[3]) == models_below(subtree, 0)
    assert ((category == -1) == (tree.depth < 1)).all()
    assert ((pose == -1) == (tree.depth < 2)).all()
    assert ((tree.model == -1) == (tree.depth < 3)).all()
    assert (tree.parent < np.arange(len(tree.parent))).all()


def test_a_property_may_be_chosen_in_some_subtrees_only_but_never_twice():
    plain = cluster(random_embeddings(1), 5, 0)
    posed = branch("pose", [plain] * 2)
    tree = branch("category", [plain, posed])
    assert tree.properties["pose"][tree.leaves].tolist() == [-1, 0, 1]
    with pytest.raises(ValueError, match="pose"):
        branch("pose", [posed])


def test_a_stored_tree_reads_back(tmp_path):
    tree = branch("pose", [cluster(random_embeddings(20), 5, 0)] * 4)
    write_tree(tmp_path / "tree.pkl", tree)
    assert columns(read_tree(tmp_path / "tree.pkl")) == columns(tree)


def test_reading_a_tree_runs_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "touched").touch, ()

    (tmp_path / "tree.pkl").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(InputError, match="not plain data"):
        read_tree(tmp_path / "tree.pkl")
    assert not (tmp_path / "touched").exists()


def test_damaged_and_newer_trees_are_refused(tmp_path):
    path = tmp_path / "tree.pkl"
    write_tree(path, cluster(random_embeddings(2), 5, 0))
    stored = pickle.loads(path.read_bytes())
    for content, message in [
        (path.read_bytes()[:-20], "tree.pkl"),
        (pickle.dumps({**stored, "parent": np.int32([-1, 2, 1])}, 5), "do not form a tree"),
        (pickle.dumps({**stored, "format": 2}, 5), "Upgrade"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_tree(path)


def test_a_library_gets_one_stored_tree_for_each_category_with_models():
    embeddings, names = random_embeddings(40), ["first.h5", "second.h5"]
    store.entry("embeddings", "").mkdir(exist_ok=True)
    for name, part in zip(names, np.split(embeddings, [15]), strict=True):
        with h5py.File(store.entry("embeddings", name), "w") as file:
            file["embeddings"] = part
    empty = {"models": 0, "embeddings": []}
    manifest = {"categories": {"chair": {"models": 40, "embeddings": names}, "bed": empty}}
    built = build_trees(manifest, 5, 0)["categories"]
    path = store.entry("trees", built["chair"]["tree"])
    assert columns(read_tree(path)) == columns(cluster(embeddings, 5, 0))
    assert "tree" not in built["bed"] and "tree" not in manifest["categories"]["chair"]
    inode = path.stat().st_ino
    assert build_trees(manifest, 5, 0)["categories"] == built and path.stat().st_ino == inode
    for k, seed in [(4, 0), (5, 1)]:
        assert build_trees(manifest, k, seed)["categories"]["chair"]["tree"] != path.name


def test_reading_trees_needs_only_numpy():
    program = "import sys, hocsearch.tree.storage; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "scipy", "numba", "h5py"} & set(imported)
