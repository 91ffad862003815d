"""Other ways to run a function, such as the checking ones in ``minigrad.debug``."""

from minigrad.backends import Backend, Plan
from minigrad.graph import Program


class Mode:
    """The plain way. A subclass is known by its name too, as in ``mode="DebugMode"``."""

    def plan(self, program: Program, backend: Backend) -> Plan:
        """`program` is specialised, and not yet rewritten."""
        return backend.plan(backend.optimized(program))


def as_mode(mode: Mode | str) -> Mode:
    if isinstance(mode, Mode):
        return mode
    known = {"FAST_RUN": Mode, "FAST_COMPILE": Mode} | {
        c.__name__: c for c in Mode.__subclasses__()
    }
    if mode not in known:
        raise ValueError(f"there is no mode {mode!r}; choose one of {', '.join(known)}")
    return known[mode]()
