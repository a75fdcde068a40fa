"""What docs/architecture.md promises, where import-linter cannot hold it."""

import ast
import os
import re
import shutil
import subprocess
import sys

import typer

from seqcert._core.parameters import parameters_in, reworded
from seqcert.cli import app
from seqcert.cli.wording import flag
from seqcert.designs.resolve import designs

from support import ROOT

PACKAGE = ROOT / "src/seqcert"
PAGE = (ROOT / "docs/architecture.md").read_text()
TREES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text())
    for path in sorted(PACKAGE.rglob("*.py"))
}


def nodes(kind, outside=()):
    for file, tree in TREES.items():
        if not file.startswith(outside):
            yield from ((file, node) for node in ast.walk(tree) if isinstance(node, kind))


def test_only_dependence_and_designs_tell_the_kinds_apart():
    classes = {c.__name__ for design in designs().values() for c in (design, design.declaration)}
    inside, found = ("dependence/", "designs/"), set()
    for file, call in nodes(ast.Call, inside):
        if ast.unparse(call.func) == "isinstance" and classes & set(
            re.findall(r"\w+", ast.unparse(call.args[1]))
        ):
            found.add(file)
    for file, test in nodes(ast.Compare, inside):
        if re.search(r"(dependence|design|record)\.kind\b(?!\()", ast.unparse(test)):
            found.add(file)
    # Those two check the type of an argument that only a Mixing can be.
    assert found <= {"markov/constructions.py", "audit/processes.py"}


def test_every_rule_gets_its_failure_probability_from_a_budget():
    rules = {node.name for file, node in nodes(ast.ClassDef) if file == "inequalities/rules.py"}
    amounts = [
        (file, ast.unparse(keyword.value))
        for file, call in nodes(ast.Call)
        for keyword in call.keywords
        if ast.unparse(call.func) in rules and str(keyword.arg).endswith("failure_probability")
    ]
    assert len(amounts) >= 7
    for file, amount in amounts:
        assert re.fullmatch(r"budget.*\.spend\(\)( if draws else 0)?", amount), file


def test_a_certificate_is_made_in_one_step():
    calls = {(file, ast.unparse(call.func)) for file, call in nodes(ast.Call)}
    assert {file for file, name in calls if name.endswith(".amended")} == set()
    assert {file for file, name in calls if name == "Certificate.issue"} == {"issuing/issue.py"}


def test_the_library_names_no_flag_and_the_command_has_one_for_each_parameter():
    commands = typer.main.get_command(app).commands.values()
    flags = {
        name
        for command in commands
        for option in command.params
        for name in (*option.opts, *option.secondary_opts)
    }
    named, docstrings = set(), {statement.value for _, statement in nodes(ast.Expr)}
    for file, node in nodes(ast.Constant | ast.JoinedStr, "cli/"):
        text = ast.unparse(node)
        assert not re.search(r"(?<![\w-])--[a-z]", text), file
        if node in docstrings:
            continue
        named |= set(parameters_in(text))
        assert set(re.findall(r"--[a-z][a-z-]*", reworded(text, flag))) <= flags, (file, text)
    assert len(named) > 20


def test_the_page_lists_the_layers_that_are_enforced():
    table = PAGE.split("## Layers")[1].split("\n## ")[0]
    listed = [re.findall(r"`(\w+)`", row) for row in re.findall(r"^\| (`.*?) \|", table, re.M)]
    contract = (ROOT / "pyproject.toml").read_text().split("layers = [")[1].split("]")[0]
    assert listed == [line.split(" | ") for line in re.findall(r'"(.*)"', contract)]
    for path in re.findall(r"`([\w/]+\.py)`", PAGE):
        assert (PACKAGE / path).exists() or (ROOT / path).exists(), path


def test_each_example_is_one_file_that_works_with_all_the_others(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "seqcert")
    examples = re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL)
    for path, code in examples:
        (package / path).write_text(code)
    chosen = "under_a_design and (balanced_error or half or short_memory)"
    command = [sys.executable, "-m", "pytest", "-q", "tests/test_common.py", "-k", chosen]
    command += ["-p", "no:cacheprovider", f"--basetemp={tmp_path / 'tests'}"]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert len(examples) == 3 and result.returncode == 0, result.stdout
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) >= 30
