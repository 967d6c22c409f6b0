"""The one exception that users see as a message instead of a traceback."""

import shlex
import sys


class InputError(Exception):
    """Something the user supplied is wrong. The text names the file, the cause and the remedy."""


def install_extra(name: str) -> str:
    """The command that adds an extra to this installation, whether of a checkout or a wheel."""
    return shlex.join([sys.executable, "-m", "pip", "install", f"hocsearch[{name}]"])
