"""What goes wrong through no fault of Parapet's."""

import difflib
from collections.abc import Iterable

BAD_USAGE, VIOLATION = 2, 66


class UsageError(Exception):
    """Ends the command with one line, and exit status 2."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    nearest = difflib.get_close_matches(name, sorted(known), n=1, cutoff=0)
    return UsageError(f"unknown {kind} '{name}'" + (f"; did you mean '{nearest[0]}'?" if nearest else ""))
