"""`released_names.json` is `surface.describe()` of the first release. Never rewrite it."""

import json
from pathlib import Path

import pytest

from surface import describe

RELEASED = json.loads(Path(__file__).with_name("released_names.json").read_text())
PRESENT = describe()


@pytest.mark.parametrize("part", ["names", "attributes", "flags"])
def test_nothing_that_was_released_is_gone(part):
    for owner, names in RELEASED[part].items():
        assert set(names.split()) <= set(PRESENT[part][owner].split()), owner


def test_released_calls_still_bind():
    for name, released in RELEASED["arguments"].items():
        old, new = released.split(), PRESENT["arguments"][name].split()
        positional = [argument for argument in old if not argument.startswith("*")]
        assert new[: len(positional)] == positional and set(old) <= set(new), name
        assert all(argument.endswith("=") for argument in set(new) - set(old)), name
