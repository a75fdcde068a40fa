"""Raises the warnings that a public function keeps on its result."""

import warnings
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

from seqcert.errors import SeqcertWarning

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_inside: ContextVar[bool] = ContextVar("inside a public function", default=False)


def announced(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Pass the result's `warnings` to `warnings.warn`: once, however public calls nest."""

    @wraps(function)
    def announcing(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        nested, token = _inside.get(), _inside.set(True)
        try:
            result = function(*args, **kwargs)
        finally:
            _inside.reset(token)
        for notice in () if nested else getattr(result, "warnings", ()):
            warnings.warn(str(notice), SeqcertWarning, stacklevel=2)
        return result

    return announcing
