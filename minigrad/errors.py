"""The exceptions that are minigrad's own. The rest are TypeError, ValueError and IndexError."""


class ShapeError(ValueError):
    """The shapes of an op's operands do not fit together."""


class MissingInputError(ValueError):
    """A function needs a variable that is not among its inputs."""


class UnusedInputError(ValueError):
    """A function has an input that nothing reads."""


class DisconnectedInputError(ValueError):
    """A gradient was asked for with respect to a variable that the cost does not involve."""


class GradientError(AssertionError):
    """A symbolic gradient disagrees with finite differences."""


class NanGuardError(AssertionError):
    """NanGuardMode met a NaN, an infinity or a huge number."""


class DebugModeError(AssertionError):
    """DebugMode saw a rewrite or a back end change a result."""


class BackendUnavailable(RuntimeError):
    """A back end cannot run here. The message says what to install."""
