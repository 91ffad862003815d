from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T

SVG = "{http://www.w3.org/2000/svg}"


def boxes(drawing):
    groups = ElementTree.fromstring(drawing.svg).findall(f"{SVG}g/{SVG}g")
    return {tuple(t.text for t in g.findall(f"{SVG}text")): g.find(f"{SVG}rect") for g in groups}


def test_each_node_shows_its_value_and_gradient():
    x, w = T.dscalar("x"), mg.shared(np.array([1.0, 2]), "w")
    assert set(boxes(mg.draw((x * w).sum() * 3, {x: 5}, gradients=True))) == {
        ("x = input", "float64[]", "value 5", "grad 9"),
        ("w = shared", "float64[2]", "value [1, 2]", "grad [15, 15]"),
        ("mul", "float64[2]", "value [5, 10]", "grad [3, 3]"),
        ("sum{(0,)}", "float64[]", "value 15", "grad 3"),
        ("mul(·, 3.0)", "float64[]", "value 45", "grad 1"),
    }


def test_a_scan_and_a_disconnected_node_can_be_drawn_with_gradients():
    x = T.dvector("x")
    totals, _ = mg.scan(lambda row, total: total + row, x, T.zeros((), "float64"))
    svg = mg.draw(totals.sum() + mg.disconnected_grad(x * 2).sum(), {x: [1, 2]}, True).svg
    assert "value [1, 3]" in svg and "grad [2, 1]" in svg and "grad [0, 0]" in svg


def test_a_name_stays_text():
    name = "</text><script>&\"'\0"
    drawing = mg.draw(T.exp(T.vector(name)))
    assert "<script" not in drawing.svg
    assert (name[:-1] + r"\x00 = input", "float32[?]") in boxes(drawing)


def test_the_boxes_of_a_training_step_lie_apart_and_on_the_page():
    x, weights = T.matrix("x"), [mg.shared(np.eye(3, dtype="f"), f"w{i}") for i in range(3)]
    h = x
    for w in weights:
        h = T.tanh(h @ w) + h
    updates = [(w, w - g) for w, g in zip(weights, mg.grad(h.sum(), weights), strict=True)]
    drawing = mg.draw(mg.function([x], h, updates=updates))
    assert "updates w2" in drawing.svg and "output 0" in drawing.svg
    page = ElementTree.fromstring(drawing.svg)
    rectangles = page.findall(f"{SVG}g/{SVG}g/{SVG}rect")
    places = [[float(r.get(key)) for key in ("x", "y", "width", "height")] for r in rectangles]
    assert len(places) > 30
    assert all(-0.1 < x < float(page.get("width")) - width for x, _, width, _ in places)
    for (x, y, width, height), (u, v, other_width, other_height) in combinations(places, 2):
        assert x + width < u or u + other_width < x or y + height < v or v + other_height < y


def test_drawing_shows_the_next_draw_and_does_not_use_it_up():
    noise = mg.RandomStreams(3).normal(())
    drawing = mg.draw(noise, {})
    assert f"value {mg.function([], noise)():.4g}" in drawing.svg
    assert "threefry" not in drawing.svg


def test_a_drawing_shows_in_a_notebook_and_saves(tmp_path):
    drawing = mg.draw(T.scalar("π"))
    drawing.save(tmp_path / "graph.svg")
    assert (tmp_path / "graph.svg").read_text(encoding="utf-8") == drawing._repr_svg_()
    with pytest.raises(ValueError, match="must end in .svg"):
        drawing.save(tmp_path / "graph.png")


def test_what_cannot_be_drawn_is_refused():
    y = x = T.vector("x")
    with pytest.raises(mg.MissingInputError, match="x is needed"):
        mg.draw(x.sum(), gradients=True)
    with pytest.raises(TypeError, match="scalar"):
        mg.draw(x, {x: [1]}, gradients=True)
    with pytest.raises(TypeError, match="draw takes"):
        mg.draw([])
    for _ in range(1000):
        y = T.sin(y)
    with pytest.raises(ValueError, match="use debugprint"):
        mg.draw(y)
