import ast
import tomllib
from pathlib import Path

from support import ROOT

EDITS = tomllib.loads(Path(__file__).with_name("edits.toml").read_text())


def test_every_edit_still_applies_in_one_place_and_leaves_valid_code():
    """Otherwise `make mutants` would report on code that it did not change, or could not run."""
    for name, edit in EDITS.items():
        source = (ROOT / "src/seqcert" / edit["file"]).read_text()
        assert source.count(edit["old"]) == 1 and (ROOT / "tests" / edit["tests"]).exists(), name
        edited = source.replace(edit["old"], edit["new"])
        assert ast.dump(ast.parse(edited)) != ast.dump(ast.parse(source)), name
    assert len(EDITS) >= 30
