"""Scan2CAD's file, scene by scene. It is over 100 MB, so only its first reader parses it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.files import read_json, stamp

MODEL_FIELDS = ("catid_cad", "id_cad", "sym", "trs", "center", "bbox")  # not the many keypoints


def scene_texts(path: Path) -> dict[str, str]:
    """Each scene's record, as JSON."""

    def split() -> dict[str, str]:
        with as_scan2cad(path):
            return {scene["id_scan"]: json.dumps(_essentials(scene)) for scene in read_json(path)}

    code = store.code_hash("scan/annotation_index.py")
    return store.remembered("annotations", [str(path.absolute()), stamp(path.stat()), code], split)


@contextmanager
def as_scan2cad(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not in the format of Scan2CAD's full_annotations.json ({error!r}). "
            "Give that file as it was released."
        ) from error


def _essentials(scene: dict[str, Any]) -> dict[str, Any]:
    models = [{key: model[key] for key in MODEL_FIELDS} for model in scene["aligned_models"]]
    return {"trs": scene["trs"], "aligned_models": models}
