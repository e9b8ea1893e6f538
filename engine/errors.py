"""The errors that users see, and help with wording them."""

import difflib
import re
from collections.abc import Iterable

_CREDENTIALS = re.compile(r"(?<=://)\S*@")
_QUERY = re.compile(r"(://[^\s?]*)\?\S*")


class EngineError(Exception):
    """A problem that the user can mend. Commands show its message and no traceback."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of an error message: the nearest valid name, or else the valid names."""
    by_lowercase = {option.lower(): option for option in known}
    if nearest := difflib.get_close_matches(name.lower()[:100], by_lowercase, n=1, cutoff=0.5):
        return f"; did you mean '{by_lowercase[nearest[0]]}'?"
    if 0 < len(by_lowercase) <= 20:
        return f"; choose from {', '.join(by_lowercase.values())}"
    return ""


def redact(text: str) -> str:
    """Hide the parts of URLs that hold passwords and tokens."""
    return _QUERY.sub(r"\1?***", _CREDENTIALS.sub("***@", text))


def cause_of(error: BaseException) -> str:
    """A library error's reason, without the error number and file name around it."""
    return str(getattr(error, "strerror", None) or error)
