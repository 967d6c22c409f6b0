"""MVCNN (Tang; section 5.1): the maximum over 12 views' pool5 features, then a classifier."""

from typing import NamedTuple

from torch import Tensor, nn

from hocsearch.geometry.mesh import Mesh
from hocsearch.retrieval.classifiers import Classifier, category_ranker, classifier
from hocsearch.retrieval.inputs import Encoding, Inputs, query_inputs
from hocsearch.retrieval.pictures import imaging, picture_encoding, view_layers
from hocsearch.retrieval.training import Schedule, fit_classifier, trained, training_labels
from hocsearch.retrieval.types import Query, Ranker, Task
from hocsearch.retrieval.views import ring

SCHEDULES = {"paper": Schedule(30, 16, 5e-5), "small": Schedule(30, 16, 2e-3)}
FLIPPED = {"paper": True, "small": False}  # whether it also learns from upside-down queries
DIRECTIONS = ring(12, elevation_degrees=30)


class ViewPooling(nn.Module):
    def forward(self, features: Tensor) -> Tensor:  # (B, V, width) -> (B, width)
        return features.amax(dim=1)


class Examples(NamedTuple):
    views: Inputs
    labels: Tensor


def twelve_views(task: Task) -> Encoding:
    return picture_encoding(task, imaging(task, task.backbone), DIRECTIONS, colored=True)


def _upside_down(query: Query) -> Query:
    return Query(query.id, Mesh(query.mesh.vertices * (1, 1, -1), query.mesh.faces), query.colors)


def training_examples(task: Task) -> Examples:
    queries, labels = [example.query for example in task.training], training_labels(task)
    if FLIPPED[task.preset]:
        queries += [_upside_down(query) for query in queries]
        labels = labels.repeat(2)
    return Examples(query_inputs(task, twelve_views(task), queries), labels)


def build_classifier(task: Task) -> Classifier:
    schedule, how = SCHEDULES[task.preset], imaging(task, task.backbone)

    def make() -> nn.Module:
        trunk, dense, hidden = view_layers(how)
        head = nn.Linear(hidden, len(task.gallery.classes))
        return nn.Sequential(trunk, ViewPooling(), dense, head)

    def teach(network: nn.Module) -> None:
        views, labels = training_examples(task)
        fit_classifier(network, views.__getitem__, labels, schedule)

    network = trained("mvcnn", (how, schedule), task, make, teach)
    return classifier(task, network, twelve_views(task))


def build(task: Task) -> Ranker:
    return category_ranker(task.gallery, build_classifier(task))
