"""Marks on an operation that say how it may be called."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def _marked(mark: str) -> Callable[[F], F]:
    def decorate(method: F) -> F:
        method.__dict__["marks"] = {mark}
        return method

    return decorate


writes = _marked("writes")
"""It needs the write token."""
timeless = _marked("timeless")
"""It takes no `view`."""


def marks_of(method: Callable[..., Any]) -> set[str]:
    return getattr(method, "marks", set())
