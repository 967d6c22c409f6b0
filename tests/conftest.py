from pathlib import Path
from types import SimpleNamespace

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# The longest file goes first and compiles the kernels, while other workers take files that need
# few. The other long ones follow, so that no worker is left alone with one at the end.
ORDER = (
    *("manual", "cuda", "shapegf", "softgroup_network", "library_read", "cluster"),
    *("retrieval_networks", "pipeline", "search", "review", "reruns", "generate"),
)


def pytest_collection_modifyitems(items):
    place = {f"test_{name}": number for number, name in enumerate(ORDER)}
    items.sort(key=lambda item: place.get(item.path.stem, len(ORDER)))


@pytest.fixture(scope="session", autouse=True)
def private_store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOCSEARCH_CACHE", str(tmp_path_factory.mktemp("store")))
        yield


@pytest.fixture(scope="session")
def real_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the research-use test data is not beside the checkout")
    return SHARED_DATA


@pytest.fixture(scope="session")
def generated(tmp_path_factory, private_store):
    """A folder with one simulated room, its annotations, and a library that holds its furniture."""
    from hocsearch.generate.dataset import write_dataset

    folder = tmp_path_factory.mktemp("generated")
    counts = {"chair": 24, "table": 12, "cabinet": 8, "sofa": 6, "trash bin": 1}
    write_dataset(folder, counts=counts, rooms=1, seed=3, in_library=True, unobserved=0, workers=2)
    return folder


@pytest.fixture(scope="session")
def room(generated):
    """That room, loaded: its targets come from its labels, in the order of `truth`."""
    import harness

    from hocsearch.scan.annotations import read_annotations

    library = harness.open_library(generated / "library")
    path = generated / "scans" / "scene9000_00"
    objects = list(harness.labelled_objects([path], library, harness.settings()))
    truth = read_annotations(generated / "full_annotations.json")[path.name]
    targets = [target for _, target in objects[: len(truth)]]
    return SimpleNamespace(
        path=path, library=library, scan=objects[0][0], targets=targets, truth=truth
    )


@pytest.fixture(scope="session", autouse=True)
def one_process():
    """Prepare libraries without worker processes, which take longer to start than a few models."""

    def in_place(function, tasks, workers):
        yield from (function(*task) for task in tasks)

    with pytest.MonkeyPatch.context() as patch:
        for module in ("build", "pool"):
            patch.setattr(f"hocsearch.library.{module}.map_surviving", in_place)
        yield
