"""Which line of the user's program built a variable, for errors and profiles."""

import linecache
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Origin(NamedTuple):
    file: str
    line: int
    gradient: bool = False
    """Set if `grad` built the variable, in differentiating that line."""

    def __str__(self) -> str:
        text = linecache.getline(self.file, self.line).strip()
        place = f"{self.file}, line {self.line}" + (" (gradient)" if self.gradient else "")
        return f"{place}: {text}" if text else place


_inherited: ContextVar[Origin | None] = ContextVar("origin", default=None)


@contextmanager
def built_at(origin: Origin) -> Iterator[None]:
    """Credit new variables to `origin`: a gradient or a rewrite belongs to its source's line."""
    token = _inherited.set(origin)
    try:
        yield
    finally:
        _inherited.reset(token)


def current_origin() -> Origin:
    if origin := _inherited.get():
        return origin
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return Origin(frame.f_code.co_filename, frame.f_lineno)
