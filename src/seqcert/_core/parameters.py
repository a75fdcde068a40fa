"""How a message names a parameter, so that each front end can word it in its own way.

The library writes it as a keyword in backticks, with a value if one is meant; a function that a
front end offers in another form is written as a call. That reads well in Python as it is, and
survives in a stored warning. The command turns each into its flag.
"""

import re
from collections.abc import Callable

_MENTION = re.compile(r"`([a-z][a-z_]*)(?:=([^`\n]*)|\(\))`")


def parameters_in(message: str) -> tuple[str, ...]:
    found = (mention[1] for mention in _MENTION.finditer(message) if mention[2] is not None)
    return tuple(dict.fromkeys(found))


def reworded(message: str, wording: Callable[[str, str], str]) -> str:
    """With each mention replaced by `wording(name, value)`."""
    return _MENTION.sub(lambda found: wording(found[1], found[2] or ""), message)
