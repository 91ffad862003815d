"""The Numba back end: each loop is printed as Python over 16 lanes at a time, and compiled.

`printer` writes a kernel, `prelude` is the vocabulary it is written in, `cache` compiles it, and
`plan` and `driver` run a schedule of them on threads. `tuning` only makes things faster.
"""
