"""minigrad timed beside JAX, PyTorch and PyTensor. Run `python -m benchmarks --help`."""
