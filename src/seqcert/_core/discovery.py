"""Finds what the files of a package define, so that adding a case is adding a file."""

import pkgutil
from importlib import import_module
from typing import Any


def listed_in(package: str, name: str) -> list[Any]:
    """The items of the list `name` in each module of `package` that has one."""
    files = pkgutil.iter_modules(import_module(package).__path__, f"{package}.")
    return [item for file in files for item in getattr(import_module(file.name), name, ())]
