"""Write pip constraints that pin each core dependency to its lowest declared version."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
for requirement in project["dependencies"]:
    if not (match := re.match(r"([\w.-]+).*?>=\s*([\w.]+)", requirement)):
        sys.exit(f"{requirement!r} has no floor. Give it one with >= in pyproject.toml.")
    sys.stdout.write(f"{match[1]}=={match[2]}\n")
