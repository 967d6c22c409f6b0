"""From what a scan calls an object to the library category in which to look for it."""

from collections.abc import Collection
from pathlib import Path

import yaml

from hocsearch.errors import InputError
from hocsearch.library.categories import UNCATEGORIZED, kind_of, of_kind, spelling, synonym

LabelMapping = dict[str, list[str]]  # a label's `spelling` -> categories, best first

SHIPPED = Path(__file__).with_name("labels.yaml")
STRUCTURE = frozenset({
    "wall", "bath walls", "closet wall", "closet walls", "door wall", "pantry wall", "pantry walls",
    "shower wall", "shower walls", "floor", "closet floor", "shower floor", "floor mat", "carpet",
    "rug", "ceiling", "closet ceiling", "doorframe", "closet doorframe", "windowsill", "column",
    "pillar", "structure", "otherstructure",
})  # fmt: skip


def read_mapping(path: Path | None) -> LabelMapping:
    """The shipped mapping, extended and overridden by the user's file at `path`."""
    shipped = {label: [label, *categories] for label, categories in _read(SHIPPED).items()}
    structure: LabelMapping = {label: [] for label in STRUCTURE}
    layers = [structure, shipped, _read(path) if path else {}]
    return {spelling(label): names for layer in layers for label, names in layer.items()}


def category_of(label: str, available: Collection[str], mapping: LabelMapping) -> str | None:
    """The first of the label's categories that is `available`, else the one named like it.

    A name also stands for its synonyms and its special sorts: "chair" finds "armchairs". If it
    finds several, it is returned itself, and `Library` searches them together. A library without
    categories takes every label that is not switched off.
    """
    wanted = mapping.get(spelling(label))
    if wanted is None:  # A "gaming chair" is a chair, but a "toilet seat" is not.
        kinds = {names[-1] for names in mapping.values() if names} & {kind_of(label)}
        wanted = [label, *kinds]
    if not wanted:
        return None
    if set(available) == {UNCATEGORIZED}:
        return UNCATEGORIZED
    present = {spelling(category): category for category in sorted(available)}
    for name in [*wanted, label]:
        if spelling(name) in present:
            return present[spelling(name)]
        if sorts := of_kind(synonym(name), available):
            return sorts[0] if len(sorts) == 1 else synonym(name)
    return None


def _read(path: Path) -> dict[str, list[str]]:
    try:
        # BaseLoader keeps every scalar as text: YAML would read the synset 03001627 as octal.
        entries = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the label mapping {path}: {error}. Correct it.") from error
    if not isinstance(entries, dict):
        raise InputError(f"{path} is not a label mapping. Write lines like `stool: [chair]`.")
    for label, names in entries.items():
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise InputError(
                f"{path}: '{label}' has no list of categories. Write it like `{label}: [chair]`."
            )
    return entries
