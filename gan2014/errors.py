"""The errors whose cause is outside the program. The commands print them without a traceback."""

import math
from numbers import Integral


class Error(Exception):
    """The base of every error that gan2014 raises on purpose."""


class InputError(Error, ValueError):
    """A file, array or option cannot be used."""


class RunError(Error):
    """A run folder is damaged, busy, from a newer release, or holds a different run."""


class Diverged(Error):
    """Training produced a NaN or an infinity."""


class BackendMismatch(Error):
    """A back end disagrees with the NumPy back end."""


def require_integer(name: str, value: object, least: int, most: int | None = None) -> int:
    """Return `value` as an int, or raise an InputError that gives the allowed range."""
    if isinstance(value, Integral) and least <= int(value) and (most is None or int(value) <= most):
        return int(value)
    allowed = f"of {least} or more" if most is None else f"from {least} to {most:,}"
    raise InputError(f"{name} must be a whole number {allowed}, not {value!r}")


def require_non_negative(recipe: object, *names: str) -> None:
    for name in names:
        if not 0 <= getattr(recipe, name) < math.inf:
            raise InputError(f"{name} must be 0 or more, not {getattr(recipe, name)}")
