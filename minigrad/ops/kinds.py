"""The ways in which an op can reach the loop IR. The compiler knows these kinds, and no op."""

from dataclasses import dataclass
from typing import ClassVar

from minigrad.graph import Op, Variable
from minigrad.ir import Builder, Expr, Index, Loop, Store, flat_index, loop_index


@dataclass(frozen=True)
class Lowered(Op):
    """An op for the compiled back ends. It defines `expand`, `element` or `lower`."""

    def expand(self, node: Variable) -> Variable | None:
        """The same value from simpler ops, if that is how it should be compiled."""
        return None

    def cost(self, node: Variable) -> int | None:
        """The work in one `element`, counted in additions; None if there is no such formula."""
        return None

    def element(self, node: Variable, index: Index, build: Builder) -> Expr:
        """A formula for the element at `index`, which a consumer may inline. That is fusion."""
        raise NotImplementedError

    def lower(self, node: Variable, build: Builder) -> None:
        """Emit the steps that put all of `node` in a buffer."""
        extents, index = loop_index(node.dims)
        value = self.element(node, index, build)
        store = Store(build.allocate(node), flat_index(index, node.dims), value)
        build.emit(Loop(extents, (), (store,)))


@dataclass(frozen=True)
class Selection(Lowered):
    """An op that only picks elements of its first input, and is thus a map between indices."""

    is_view: ClassVar[bool] = True
    """Whether NumPy may answer without copying. The map then costs a kernel nothing either."""

    def source_index(self, node: Variable, index: Index, build: Builder) -> Index:
        raise NotImplementedError

    def cost(self, node: Variable) -> int | None:
        return 0 if self.is_view else 2

    def element(self, node: Variable, index: Index, build: Builder) -> Expr:
        return build.read(node.inputs[0], self.source_index(node, index, build))
