"""`scan`: a loop inside a graph. A first reading of the engine can skip this folder.

`interface` calls the user's step function once, on placeholders. `symbolic` cuts what it built out
of the graph, and `gradient` runs that backwards as another scan. Once shapes are known, `closing`
keeps the part that is used, as an op from `concrete`, which the back ends can run.
"""

from minigrad.scanning.interface import foldl, foldr, map, reduce, scan

__all__ = ["foldl", "foldr", "map", "reduce", "scan"]
