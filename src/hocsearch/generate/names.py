"""Names of generated scans, importable without numpy."""

FIRST_SCENE = 9000  # far beyond ScanNet's own numbers


def scene_names(rooms: int) -> list[str]:
    return [f"scene{FIRST_SCENE + index}_00" for index in range(rooms)]
