"""What a scene's result tells its user besides the alignments."""

from collections import Counter
from dataclasses import replace

from hocsearch.alignments import SceneAlignments
from hocsearch.pipeline.sources import DETECTORS


def with_notes(result: SceneAlignments, source: str, notes: list[str]) -> SceneAlignments:
    return replace(
        result, source=source, notes=[*result.notes, *notes, *nothing_placed(result, source)]
    )


def nothing_placed(result: SceneAlignments, source: str) -> list[str]:
    """The likely causes of an empty result."""
    counts = Counter(item.status for item in result.objects)
    if counts["ok"] or any(item.overridden for item in result.objects):
        return []
    unmatched = sum(result.unmatched_labels.values())
    causes = {
        "the library lacks these kinds, or names them otherwise (objects.mapping)": unmatched,
        "its models are unlike the objects, or lie on their sides (see library.png)": (
            counts["no_match"] or source in DETECTORS
        ),
        "the boxes are not in the scan's coordinates, or too little was scanned": counts["failed"],
        "the detector does not know these objects (try --objects both, or give boxes)": (
            source in DETECTORS
        ),
        "the scan's up axis or unit is misread (see `hocsearch check`)": True,
    }
    return [
        f"NOTHING WAS PLACED. Objects from {source}: {len(result.objects) + unmatched}; of a kind "
        f"in the library: {len(result.objects)}; searched: {counts['no_match']}; matched: 0. "
        f"Likely causes: {'; '.join(cause for cause, applies in causes.items() if applies)}."
    ]
