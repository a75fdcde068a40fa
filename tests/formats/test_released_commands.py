"""`released_keys.json` and `commands/` come from the first release. Never rewrite them."""

import json

import pytest

from released_commands import CERTIFYING, COMMANDS, FORMATS, key_paths, write_inputs

KEYS = json.loads((FORMATS / "released_keys.json").read_text())
# What a rule costs is part of its tightness, which may improve.
COSTS = (".nats.PAC-Bayes", ".operator_norm", ".slack", ".draws", ".draw_failure_probability")
# So is the rule itself, which its `terms` name. Under mixing, a class has a tighter one.
OTHER_RULE = {"kernel": (".per_class[].terms.", ".per_class[].lower_terms.")}
# Figures that meant nothing there: a mixing time for groups, and a size for constant losses.
NOW_NULL = {
    "groups": ".diagnostics.plan.slowest_mixing_time: number",
    "held_out": ".diagnostics.effective_sample_size: number",
}


@pytest.fixture(autouse=True)
def inputs(cli):
    write_inputs()


@pytest.mark.parametrize("name", COMMANDS)
def test_no_json_key_is_gone_or_has_another_type(name, cli):
    now = cli(*COMMANDS[name].split(), "--json").json
    if name in CERTIFYING:
        released = key_paths(json.loads((FORMATS / f"commands/{name}.json").read_text()))
    else:
        released = set(KEYS[name])
    gone = {key for key in released - key_paths(now) if not any(cost in key for cost in COSTS)}
    gone = {key for key in gone if not key.startswith(OTHER_RULE.get(name, ()))}
    assert gone <= {NOW_NULL.get(name)}


@pytest.mark.parametrize("name", CERTIFYING)
def test_certificates_of_the_command_report_and_recheck_from_scratch(name, cli):
    command, first, second, *_ = CERTIFYING[name].split()
    inputs = ["--data", first] if command == "holdout" else ["--model", first, "--data", second]
    inputs += ["--kernel", "kernel.csv"] if name == "kernel" else []
    cli(*CERTIFYING[name].split(), "-o", "today.json")
    for saved in (FORMATS / f"commands/{name}.json", "today.json"):
        result = cli("check", saved, *inputs, "--json").json
        assert result["passed"] and result["from_scratch"]
    cli("report", FORMATS / f"commands/{name}.json", "-o", "page.html")
