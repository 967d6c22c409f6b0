"""What each format writes and needs. The workflow imports this at every start, so keep it light."""

import re
from collections.abc import Iterable

OUTPUTS = {  # The names without a suffix are folders.
    "glb": ("scene.glb",),
    "usd": ("scene.usda", "scene_usd"),
    "mjcf": ("scene.xml", "scene_mjcf"),
    "scan2cad": ("scene_scan2cad",),
    "frames": ("scene_frames",),
}
MODULES = {"glb": (), "usd": ("pxr",), "mjcf": (), "scan2cad": (), "frames": ()}  # of the extra
ANNOTATIONS = "full_annotations.json"  # in the folder of "scan2cad"
LONGEST_NAME = 64


def plain_names(texts: Iterable[str]) -> list[str]:
    """Names of letters, digits and underscores, which differ even where case is ignored."""
    names: dict[str, str] = {}
    for text in texts:
        name = stem = re.sub(r"\W", "_", text, flags=re.ASCII)[:LONGEST_NAME] or "_"
        repeat = 1
        while name.lower() in names:
            repeat += 1
            name = f"{stem}_{repeat}"
        names[name.lower()] = name
    return list(names.values())
