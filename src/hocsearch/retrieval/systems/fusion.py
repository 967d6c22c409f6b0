"""2D-3D fusion (Tang; section 5.1): the mean of 3DCNN's and MVCNN's probabilities."""

import numpy as np

from hocsearch.retrieval.classifiers import category_ranker
from hocsearch.retrieval.systems import cnn3d, mvcnn
from hocsearch.retrieval.types import Ranker, Task


def build(task: Task) -> Ranker:
    """Both come from the store if they have been trained before."""
    voxels, views = cnn3d.build_classifier(task), mvcnn.build_classifier(task)
    return category_ranker(
        task.gallery, lambda query: np.logaddexp(voxels(query), views(query)) - np.log(2)
    )
