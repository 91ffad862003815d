"""Passes from graph to graph: fixing shapes, merging, folding, algebra and stabilisation."""

from minigrad.graph import Program
from minigrad.rewrite import algebra, stability
from minigrad.rewrite.engine import Firing, Rule, rewrite

RULES: list[Rule] = [*stability.RULES, *algebra.RULES]


def optimize(program: Program, log: list[Firing] | None = None) -> Program:
    return program.with_results(rewrite(program.results, RULES, log))
