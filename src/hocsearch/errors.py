"""The one exception that users see as a message instead of a traceback."""


class InputError(Exception):
    """Something the user supplied is wrong. The text names the file, the cause and the remedy."""
