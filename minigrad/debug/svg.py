"""Boxes of text and the arrows between them, as SVG."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from minigrad.debug.layout import Layout, Node, port_offsets

LETTER, LINE, PADDING, ROW_GAP, MARGIN, TIP = 7.3, 16, 7, 34, 10, 6
INK = "#444444"
_LONGEST_LINE = 60


class Box(NamedTuple):
    lines: list[tuple[str, str]]
    """Each is a text and its colour. The first is set in bold."""
    fill: str
    tooltip: str

    @property
    def width(self) -> float:
        return max(len(_tamed(text)) for text, _ in self.lines) * LETTER + 2 * PADDING

    @property
    def height(self) -> float:
        return len(self.lines) * LINE + PADDING


def _tamed(text: str, longest: int = _LONGEST_LINE) -> str:
    """XML has no way to hold a control character, however escaped."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[: longest + 1])
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _add(parent: Element, tag: str, text: str | None = None, **attributes: Any) -> Element:
    rounded = {k: f"{v:.1f}" if isinstance(v, float) else str(v) for k, v in attributes.items()}
    element = SubElement(parent, tag, {k.replace("_", "-"): v for k, v in rounded.items()})
    element.text = text
    return element


def render(boxes: Mapping[Node, Box], inputs: Mapping[Node, Sequence[Node]]) -> str:
    """A box's arrows arrive from left to right in the order of its `inputs`."""
    layout = Layout(inputs, {node: box.width for node, box in boxes.items()})
    heights = [0.0] * (max(layout.row.values()) + 1)
    for node, row in layout.row.items():
        heights[row] = max(heights[row], boxes[node].height)
    tops = [sum(heights[:row]) + row * ROW_GAP for row in range(len(heights))]
    width, height = round(layout.width) + 2 * MARGIN, round(tops[-1] + heights[-1]) + 2 * MARGIN
    size = {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    svg = Element("svg", size, xmlns="http://www.w3.org/2000/svg")
    _add(svg, "rect", width=width, height=height, fill="white")  # for notebooks with a dark theme
    font = {"font_family": "DejaVu Sans Mono, Menlo, Consolas, monospace", "font_size": 12}
    page = _add(svg, "g", None, transform=f"translate({MARGIN} {MARGIN})", **font)

    def arrow(source: Node, end_row: int, end_x: float) -> None:
        start_row = layout.row[source]
        x = layout.x[source, start_row]
        path = f"M{x:.1f} {tops[start_row] + boxes[source].height}"
        for row in range(start_row + 1, end_row + 1):  # straight through rows, bending between them
            to_x = end_x if row == end_row else layout.x[source, row]
            y, to_y = tops[row] - ROW_GAP, tops[row] - TIP
            middle = (y + to_y) / 2
            path += f"V{y}C{x:.1f} {middle} {to_x:.1f} {middle} {to_x:.1f} {to_y}"
            x = to_x
        _add(page, "path", d=path, fill="none", stroke=INK)
        _add(page, "path", d=f"M{x:.1f} {tops[end_row]}l-3.5 -{TIP}h7z", fill=INK)

    for node, box in boxes.items():
        row = layout.row[node]
        x, y = layout.x[node, row] - box.width / 2, tops[row]
        ports = port_offsets(box.width, len(inputs[node]))
        for source, port in zip(inputs[node], ports, strict=True):
            arrow(source, row, layout.x[node, row] + port)
        group = _add(page, "g")
        _add(group, "title", _tamed(box.tooltip, 500))
        shape = {"x": x, "y": y, "width": box.width, "height": box.height, "rx": 5}
        _add(group, "rect", None, **shape, fill=box.fill, stroke=INK)
        for at, (text, colour) in enumerate(box.lines, start=1):
            style = {"fill": colour, "font_weight": "bold" if at == 1 else "normal"}
            _add(group, "text", _tamed(text), x=x + PADDING, y=y + at * LINE - 1, **style)
    return tostring(svg, encoding="unicode")
