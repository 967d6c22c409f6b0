"""Single-image VGG (Truong; section 6.1): classify one picture, and rank its category by fc6.

A query has no frames here, so its picture is the rendering in which it covers most pixels.
"""

from torch import nn

from hocsearch.retrieval.classifiers import feature_ranker
from hocsearch.retrieval.inputs import query_inputs
from hocsearch.retrieval.pictures import imaging, picture_encoding, view_layers
from hocsearch.retrieval.training import Schedule, fit_classifier, trained, training_labels
from hocsearch.retrieval.types import Ranker, Task
from hocsearch.retrieval.views import ring

SCHEDULES = {"paper": Schedule(30, 32, 2e-5), "small": Schedule(30, 16, 2e-3)}
CANDIDATES = ring(8, elevation_degrees=30)


def build(task: Task) -> Ranker:
    schedule, how = SCHEDULES[task.preset], imaging(task, "vgg16")
    encoding = picture_encoding(task, how, CANDIDATES, colored=True, largest_only=True)

    def make() -> nn.Sequential:
        trunk, dense, hidden = view_layers(how)
        head = nn.Linear(hidden, len(task.gallery.classes))
        describe = nn.Sequential(trunk, nn.Flatten(), dense[0])
        return nn.Sequential(describe, nn.Sequential(dense[1:], head))

    def teach(network: nn.Module) -> None:
        pictures = query_inputs(task, encoding)
        fit_classifier(network, pictures.__getitem__, training_labels(task), schedule)

    describe, classify = trained("vgg", (how, schedule), task, make, teach)
    return feature_ranker(task, describe, classify, encoding)
