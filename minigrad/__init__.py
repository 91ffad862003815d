"""A small Theano-style compiler: one symbolic graph, differentiated, rewritten and lowered."""

from minigrad import gradient, ifelse, printing, sandbox, tensor
from minigrad.absent import explain_absence
from minigrad.autodiff.directional import Lop, Rop
from minigrad.autodiff.gradient import grad
from minigrad.backends import Backend, register_backend, resolve_backend
from minigrad.debug.debug_mode import DebugMode
from minigrad.debug.drawing import draw
from minigrad.debug.gradient_check import verify_grad
from minigrad.debug.nan_guard import NanGuardMode
from minigrad.debug.printing import debugprint
from minigrad.debug.profiling import profile
from minigrad.errors import (
    BackendUnavailable,
    DebugModeError,
    DisconnectedInputError,
    GradientError,
    MissingInputError,
    NanGuardError,
    ShapeError,
    UnusedInputError,
)
from minigrad.functions import Function, function
from minigrad.functions.assemble import In, Out, clone
from minigrad.graph import SharedVariable, Variable, shared
from minigrad.ops.custom import array_op, scalar_op
from minigrad.ops.random import RandomStreams
from minigrad.ops.softmax import disconnected_grad
from minigrad.scanning import foldl, foldr, map, reduce, scan
from minigrad.settings import PASSES, config

__all__ = [
    "PASSES",
    "Backend",
    "BackendUnavailable",
    "DebugMode",
    "DebugModeError",
    "DisconnectedInputError",
    "Function",
    "GradientError",
    "In",
    "Lop",
    "MissingInputError",
    "NanGuardError",
    "NanGuardMode",
    "Out",
    "RandomStreams",
    "Rop",
    "ShapeError",
    "SharedVariable",
    "UnusedInputError",
    "Variable",
    "array_op",
    "clone",
    "config",
    "debugprint",
    "disconnected_grad",
    "draw",
    "foldl",
    "foldr",
    "function",
    "grad",
    "gradient",
    "ifelse",
    "map",
    "printing",
    "profile",
    "reduce",
    "register_backend",
    "resolve_backend",
    "sandbox",
    "scalar_op",
    "scan",
    "shared",
    "tensor",
    "verify_grad",
]
__getattr__ = explain_absence(__name__)
