"""Placing a graph's boxes in rows, so that every arrow points down and none crosses a box."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from statistics import fmean
from typing import Any, Generic, TypeVar

import numpy as np
import scipy

Node = TypeVar("Node", bound=Hashable)
Slot = tuple[Any, int]
"""A node and a row: its box in its own row, and its arrow in each row that this passes."""
Arrows = dict[Slot, list[tuple[Slot, float]]]
"""For a slot: each neighbour, and how far to the right of it the arrow would be straight."""
GAP, SWEEPS = 18, 6


def port_offsets(width: float, count: int) -> list[float]:
    """Where a box's arrows arrive, from its centre."""
    return [width * (at / (count + 1) - 0.5) for at in range(1, count + 1)]


class Layout(Generic[Node]):
    """`inputs` lists each node after its inputs."""

    def __init__(self, inputs: Mapping[Node, Sequence[Node]], widths: Mapping[Node, float]) -> None:
        self.row = _rows(inputs)
        above: Arrows = {}
        for node, sources in inputs.items():
            ports = zip(sources, port_offsets(widths[node], len(sources)), strict=True)
            above[node, self.row[node]] = [((x, self.row[node] - 1), -port) for x, port in ports]
            for x in sources:
                for row in range(self.row[x] + 1, self.row[node]):
                    above[x, row] = [((x, row - 1), 0)]
        below: Arrows = defaultdict(list)
        rows: list[list[Slot]] = [[] for _ in range(max(self.row.values()) + 1)]
        for slot, arrows in above.items():
            rows[slot[1]].append(slot)
            for source, offset in arrows:
                below[source].append((slot, -offset))
        self._width = {(x, row): widths[x] if row == self.row[x] else 0 for x, row in above}
        self.x = dict.fromkeys(above, 0.0)
        """The centre of each slot."""

        for _ in range(SWEEPS):
            for slots in rows[::-1]:
                self._place(slots, below)
            for slots in rows:
                self._place(slots, above)
        for slots in rows[::-1]:  # lastly, balance each slot between both of its neighbouring rows
            self._place(slots, {slot: above[slot] + below[slot] for slot in slots}, reorder=False)
        left = min(x - self._width[slot] / 2 for slot, x in self.x.items())
        self.x = {slot: x - left for slot, x in self.x.items()}
        self.width = max(x + self._width[slot] / 2 for slot, x in self.x.items())

    def _place(self, slots: list[Slot], arrows: Arrows, reorder: bool = True) -> None:
        """Make each slot's arrows as straight as the others in its row allow."""
        wish = {s: fmean(self.x[other] + by for other, by in arrows[s] or [(s, 0)]) for s in slots}
        if reorder:
            slots.sort(key=lambda slot: round(wish[slot]))
        room = np.array([self._width[slot] + GAP for slot in slots])
        packed = np.cumsum(room) - room / 2
        # Slots keep clear of each other just if their shifts from `packed` never decrease.
        shifts = scipy.optimize.isotonic_regression([wish[slot] for slot in slots] - packed).x
        self.x.update(zip(slots, packed + shifts, strict=True))


def _rows(inputs: Mapping[Node, Sequence[Node]]) -> dict[Node, int]:
    """Results go as high as they can, and then all else as low, next to where it is first used."""
    rows: dict[Node, int] = {}
    users = defaultdict(list)
    for node, sources in inputs.items():
        rows[node] = max((rows[x] + 1 for x in sources), default=0)
        for x in sources:
            users[x].append(node)
    for node in reversed(list(inputs)):
        rows[node] = min((rows[user] - 1 for user in users[node]), default=rows[node])
    return rows
