"""The loop IR: what ops lower to, the compiler arranges, and Numba and CUDA print.

`expressions` describes one element; `steps` runs expressions over whole buffers.
"""

from minigrad.ir.expressions import (
    Affine,
    Apply,
    Axis,
    Buffer,
    Checked,
    Expr,
    Index,
    Literal,
    Load,
    Reduction,
    Role,
    affine,
    flat_index,
    transform,
)
from minigrad.ir.steps import (
    Builder,
    HostCall,
    Loop,
    Matrix,
    Product,
    Repeat,
    Step,
    Store,
    loop_index,
)

__all__ = [
    "Affine",
    "Apply",
    "Axis",
    "Buffer",
    "Builder",
    "Checked",
    "Expr",
    "HostCall",
    "Index",
    "Literal",
    "Load",
    "Loop",
    "Matrix",
    "Product",
    "Reduction",
    "Repeat",
    "Role",
    "Step",
    "Store",
    "affine",
    "flat_index",
    "loop_index",
    "transform",
]
