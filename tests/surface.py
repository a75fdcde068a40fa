"""What a program can be written against: names, arguments, attributes and flags."""

import dataclasses
import importlib
import inspect

import typer

from seqcert.cli import app

MODULES = ("", ".audit", ".automata", ".bounds", ".markov", ".published", ".report", ".train")
MODULES += (".published.mitarchuk", ".published.truong")


def arguments(function):
    """Each as 'name', or 'name=' if it has a default; '*' precedes those that must be named."""
    marks = {inspect.Parameter.KEYWORD_ONLY: "*", inspect.Parameter.VAR_POSITIONAL: "..."}
    return " ".join(
        marks.get(p.kind, "") + p.name + "=" * (p.default is not p.empty or p.kind is p.VAR_KEYWORD)
        for p in inspect.signature(function).parameters.values()
    )


def attributes(kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("seqcert")]
    names = {name for base in own for name in vars(base)} | set(getattr(kind, "model_fields", ()))
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    return " ".join(sorted(name for name in names if not name.startswith(("_", "model_"))))


def describe():
    surface = {"arguments": {}, "attributes": {}, "names": {}, "flags": {}}
    for suffix in MODULES:
        module = importlib.import_module(f"seqcert{suffix}")
        surface["names"][module.__name__] = " ".join(sorted(module.__all__))
        for name in module.__all__:
            value, key = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(value):
                surface["attributes"][key] = attributes(value)
            # Exceptions have no signature, and stored records take their fields by name.
            plain = inspect.isclass(value) and not issubclass(value, Exception)
            if inspect.isfunction(value) or (plain and not hasattr(value, "model_fields")):
                surface["arguments"][key] = arguments(value)
    for name, command in typer.main.get_command(app).commands.items():
        surface["flags"][name] = " ".join(flag for option in command.params for flag in option.opts)
    return surface
