"""Checking what users type against a schema, with errors that they can act on."""

import difflib
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, model_validator

from hocsearch.errors import InputError


def suggestion(name: str, valid: Iterable[str]) -> str:
    names = sorted(valid)
    close = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.7)
    close += [valid for valid in names if valid.startswith(name.lower())]
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."


class Record(BaseModel, defer_build=True, allow_inf_nan=False):
    """A mapping in which an unknown key is a mistake."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError(
                "expected {"
                + ", ".join(f'"{key}": ...' for key in cls.model_fields)
                + f"}}, not {value!r:.60}"
            )
        if unknown := [str(key) for key in value if key not in cls.model_fields]:
            raise ValueError(
                f"unknown key {unknown[0]!r}. {suggestion(unknown[0], cls.model_fields)}"
            )
        return value


AnyRecord = TypeVar("AnyRecord", bound=Record)


def validate(schema: type[AnyRecord], value: Any, source: str) -> AnyRecord:
    try:
        return schema.model_validate(value)
    except ValidationError as error:
        lines = [_describe(item) for item in error.errors()[:10]]
        raise InputError("\n  ".join([f"Correct this in {source}:", *lines])) from error


def _describe(item: Any) -> str:
    place = ".".join(map(str, item["loc"])) + ": " if item["loc"] else ""
    if item["type"] == "value_error":
        return f"{place}{item['ctx']['error']}"
    found = "" if item["type"] == "missing" else f", not {item['input']!r:.60}"
    return f"{place}{item['msg']}{found}"
