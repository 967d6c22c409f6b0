"""Filling a template. Every value is escaped; only the package's own assets go in as they are."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hocsearch.files import atomic

ASSETS = Path(__file__).parent / "assets"


def write_html(path: Path, template: str, scripts: Sequence[str], **values: Any) -> None:
    """`scripts` name the assets that the page runs. Its content security policy allows no other."""
    environment = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = _percent
    script = "\n".join((ASSETS / name).read_text(encoding="utf-8") for name in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    text = environment.get_template(template).render(script=script, script_digest=digest, **values)
    with atomic(path) as partial:  # A file's name need not be valid Unicode.
        partial.write_text(text, encoding="utf-8", errors="replace")


def _percent(share: float | None, digits: int = 0) -> str:
    return "\N{EN DASH}" if share is None else f"{100 * share:.{digits}f}\N{NO-BREAK SPACE}%"
