"""Some pairs of typer and click versions run a command without its required arguments."""

import pytest


@pytest.mark.parametrize("command", ["holdout", "certify", "predict", "inspect", "check", "report"])
def test_a_missing_argument_is_a_usage_error(command, cli):
    assert "Missing argument" in cli(command, code=2).err
