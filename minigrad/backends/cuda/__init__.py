"""The CUDA back end: each loop is printed as CUDA C, and a call replays as one CUDA graph.

`printer` writes a loop, `prelude` is the vocabulary it is written in, and `launches` gathers loops
into kernels. None of these needs a GPU. `plan` runs the result, on a `device` and with `blas`.
"""
