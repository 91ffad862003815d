"""What the CPU that Numba compiles for can do."""

import platform

from llvmlite import binding
from numba.core import config
from numba.core.codegen import get_host_cpu_features

binding.initialize_native_target()
_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
    ","
)

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
HAS_MASKS = "+avx512bw" in _FEATURES
"""Whether a load or store of only some lanes is as quick as one of all."""
REGISTER_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
REGISTERS = 16 if IS_X86 and REGISTER_BYTES < 64 else 32
