"""`scan`: a loop inside a graph. A first reading of the engine can skip this folder.

Take ``h, _ = scan(lambda row, old: tanh(row + old * exp(a)), x, h0)``.

1. `interface` calls the step once, on the placeholders ``row`` and ``old``.
2. `symbolic` cuts out what depends on those, as a `Body`; ``exp(a)`` stays outside. A node has one
   value and a scan has many, so ``h`` is ``History(tanh)(Scan(body)(x, h0, exp(a), steps))``. The
   `Scan` node has no value of its own: it is only what results are picked from.
3. `gradient` builds a second scan, which runs backwards and picks ``History(old)`` from the first.
4. Only with shapes and all such picks known can the work be fixed. `closing` then replaces each
   `Scan` and its picks by a `Repetition` and its `Result`s, from `concrete`, which back ends run.
"""

from minigrad.scanning.interface import foldl, foldr, map, reduce, scan

__all__ = ["foldl", "foldr", "map", "reduce", "scan"]
