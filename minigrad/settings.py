"""The library's few global settings, as ``minigrad.config``."""

from dataclasses import dataclass


@dataclass(slots=True)
class Config:
    floatX: str = "float32"
    """The dtype of float variables that do not name one."""

    backend: str = "numpy"
    """The back end of functions that do not name one."""

    mode: str = "FAST_RUN"
    """The mode of functions that do not name one, such as "NanGuardMode"."""

    disabled_passes: frozenset[str] = frozenset()
    """Optional passes to leave out of functions built from now on (see ``minigrad.PASSES``)."""

    cuda_capture: bool = True
    """Replay each call on a GPU as one captured CUDA graph."""

    cuda_tf32: bool = False
    """Let cuBLAS round the operands of float32 products to TF32."""


config = Config()

PASSES = ("rewrite", "merge_products", "fuse", "tile", "skip_zeros", "mask_outputs", "epilogue")
