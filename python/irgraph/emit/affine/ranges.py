"""Prints isl's sets as C: as conditions, as bounds, and as the loops that visit their points."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import islpy as isl

from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.nests.sets import polynomial_of

HELPERS = {"min": "__pcc_lesser", "max": "__pcc_greater", "floord": "__pcc_floor"}


def c_text(expression: isl.AstExpr) -> str:
    text = re.sub(r"\bc(\d+)\b", r"__i\1", expression.to_C_str())
    return re.sub(r"\b(min|max|floord)\b", lambda name: HELPERS[name[0]], text)


def c_condition(parameters: isl.Set, known: isl.Set) -> str:
    """True for these parameters, and for no others that are among the `known`."""
    known = known.align_params(parameters.get_space())
    simpler = parameters.align_params(known.get_space()).gist(known).coalesce().compute_divs()
    return f"({c_text(isl.AstBuild.from_context(known).expr_from_set(simpler))})"


def c_bounds(values: Iterable[isl.Set], known: isl.Set) -> tuple[str, str]:
    """No value of these one-dimensional sets is below the first or above the second."""
    whole = reduce(isl.Set.union, values).intersect_params(known).remove_divs().coalesce()
    pieces = [_piece_bounds(piece) for piece in whole.gist_params(known).get_basic_sets()]
    if not pieces:
        return "0", "-1"
    lows, highs = zip(*pieces, strict=True)
    return _extreme("min", lows), _extreme("max", highs)


def _extreme(which: str, values: Sequence[str]) -> str:
    if not values:
        raise isl.Error("simplifying a bounded set lost one of its ends")
    return reduce(lambda a, b: f"{HELPERS[which]}({a}, {b})", dict.fromkeys(values))


def _piece_bounds(piece: isl.BasicSet) -> tuple[str, str]:
    lows, highs = [], []
    for constraint in piece.remove_divs().get_constraints():
        factor = constraint.get_coefficient_val(isl.dim_type.set, 0).to_python()
        if not factor:
            continue
        rest = polynomial_of(constraint.get_aff())
        assert rest is not None, "the divisions are gone"
        for sign in (1, -1) if constraint.is_equality() else (1,):
            if factor * sign > 0:
                lows.append(_floor(rest * -sign + abs(factor) - 1, abs(factor)))
            else:
                highs.append(_floor(rest * sign, abs(factor)))
    return _extreme("max", lows), _extreme("min", highs)


def _floor(value: Polynomial, divisor: int) -> str:
    return f"({value})" if divisor == 1 else f"__pcc_floor({value}, {divisor})"


class LoopPrinter:
    """`visit` gives the block for a point, from the name of its set and its coordinates in C."""

    def __init__(self, visit: Callable[[str, list[str]], list[str]]) -> None:
        self._visit = visit
        self._printed: list[str | None] = []

    def lines(self, times: Iterable[isl.Map], known: isl.Set) -> list[str]:
        """`times` map each point to its turn. The code is right for the `known` parameters."""
        order = reduce(isl.UnionMap.union, map(isl.UnionMap.from_map, times))
        return self._node(isl.AstBuild.from_context(known).node_from_schedule_map(order))

    def loop(self, node: isl.AstNode, body: list[str], inside: Sequence[str | None]) -> list[str]:
        """`inside` names the sets that the body visits. None stands for a loop."""
        parts = node.for_get_iterator(), node.for_get_init(), node.for_get_cond()
        name, start, test, step = map(c_text, (*parts, node.for_get_inc()))
        return [f"for (__pcc_i64 {name} = {start}; {test}; {name} += {step}) {{", *body, "}"]

    def otherwise(self, body: list[str]) -> list[str]:
        return ["} else {", *body]

    def _node(self, node: isl.AstNode) -> list[str]:
        match isl.ast_node_type(node.get_type()).name:
            case "block":
                children = node.block_get_children()
                return [x for n in range(len(children)) for x in self._node(children.get_at(n))]
            case "for_":
                first = len(self._printed)
                body = self._node(node.for_get_body())
                inside = self._printed[first:]
                self._printed += [] if node.for_is_degenerate() else [None]
                return self.loop(node, body, inside)
            case "if_":
                then = self._node(node.if_get_then_node())
                other = self._node(node.if_get_else_node()) if node.if_has_else_node() else []
                return [f"if ({c_text(node.if_get_cond())}) {{", *then, *self.otherwise(other), "}"]
        call = node.user_get_expr()
        name, *coordinates = (c_text(call.op_get_arg(n)) for n in range(call.op_get_n_arg()))
        self._printed.append(name)
        return self._visit(name, coordinates)
