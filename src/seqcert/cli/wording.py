"""The library names parameters as Python does. The command shows its flags in their place."""

from seqcert._core.parameters import reworded

# The flags that are not just the parameter's name with dashes.
_FLAGS = {
    "y_true": "--truth",
    "losses": "--loss",
    "read_kernel": "--matrix",
    "dependence": "--iid, --groups, --gap, --mixing-time, --kernel or --markov-order",
}


def flag(parameter: str, value: str = "") -> str:
    if (parameter, value) == ("dependence", "Groups(ids)"):
        return "--groups"
    if parameter in _FLAGS:
        return _FLAGS[parameter]
    plain = value[1:-1] if value[:1] in ("'", '"') else value
    return f"--{parameter.replace('_', '-')} {plain}".rstrip()


def with_flags(message: str) -> str:
    return reworded(message, flag)
