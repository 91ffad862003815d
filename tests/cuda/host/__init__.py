"""A GPU played by the CPU: `cupy` stands in for CuPy, `cublas` for cuBLAS, `kernels` for NVRTC."""
