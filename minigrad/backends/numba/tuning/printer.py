"""The lane printer, with quicker spellings for a few patterns of access."""

from collections import defaultdict

from minigrad.backends.kernel_printer import Kernel, axis_name
from minigrad.backends.numba.printer import LanePrinter
from minigrad.backends.numba.tuning.groups import LARGEST_GROUP
from minigrad.ir import Axis, Load, Loop, Reduction, Store


def print_loop(loop: Loop) -> Kernel:
    return _TunedPrinter(loop).kernel()


class _TunedPrinter(LanePrinter):
    def load(self, load: Load) -> str:
        index, size = load.index, self._lane_stride(load.index)
        if size and 1 < size <= LARGEST_GROUP and _groups_are_whole(load, size):
            member = index.offset % size
            array = self.pointer(load.buffer, index.offset - member)
            return f"load_member({array}, {self._offset(index, array)}, live, {size}, {member})"
        swept = any(axis.reduced for axis in self.axes_of[load])
        if size == 1 and swept and self.lanes and not self.lanes.reduced:
            array = self.pointer(load.buffer, index.offset)
            return f"load_down({array}, {self._offset(index, array)}, live)"
        return super().load(load)

    def _store_all(self) -> None:
        """Strided stores that fill their groups between them become one, with no scatter."""
        groups: dict[object, list[Store]] = defaultdict(list)
        for store in self.loop.stores:
            group = store.index.offset // max(1, self._lane_stride(store.index) or 1)
            groups[store.buffer, store.index.terms, group].append(store)
        for stores in groups.values():
            stores.sort(key=lambda store: store.index.offset)
            first = stores[0].index
            if 1 < len(stores) == self._lane_stride(first):
                array = self.pointer(stores[0].buffer, first.offset)
                members = ", ".join(self.value(store.value) for store in stores)
                self.line(f"store_groups({array}, {self._offset(first, array)}, live, {members})")
            else:
                for store in stores:
                    self._store(store)

    def _accumulate_across(self, axis: Axis, totals: dict[Reduction, str]) -> None:
        """Whole vectors first, which need no mask, and then what is left."""
        (start, stop), name = self._reduced_bounds(axis), axis_name(axis)
        self.line(f"tail = {stop} - ({stop} - {start}) % LANES")
        for header, live, template in [
            (f"for {name} in range({start}, tail, LANES):", "live = LANES", "{value}"),
            (f"if tail < {stop}:", f"{name}, live = tail, {stop} - tail", self.IF_LIVE),
        ]:
            self.line(header)
            with self.indented():
                outside = dict(self.names)
                self.line(live)
                self.define_ready(axis)
                self._accumulate(totals, template)
                self.names = outside
        self._entered.remove(axis)


def _groups_are_whole(load: Load, size: int) -> bool:
    """Whether loading a member's whole group stays within the buffer."""
    strides = [load.buffer.variable.count, *(stride for _, stride in load.index.terms)]
    return all(stride % size == 0 for stride in strides)
