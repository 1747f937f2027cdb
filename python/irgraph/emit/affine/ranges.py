"""Prints isl's conditions, and bounds on sets of integers, as C."""

import re
from collections.abc import Iterable, Sequence
from functools import reduce

import islpy as isl

from irgraph.legality.nests.polynomials import Polynomial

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
        rest = Polynomial.of(constraint.get_constant_val().to_python())
        for index in range(piece.dim(isl.dim_type.param)):
            if weight := constraint.get_coefficient_val(isl.dim_type.param, index).to_python():
                rest += Polynomial.of(str(piece.get_dim_name(isl.dim_type.param, index))) * weight
        for sign in (1, -1) if constraint.is_equality() else (1,):
            if factor * sign > 0:
                lows.append(_floor(rest * -sign + abs(factor) - 1, abs(factor)))
            else:
                highs.append(_floor(rest * sign, abs(factor)))
    return _extreme("max", lows), _extreme("min", highs)


def _floor(value: Polynomial, divisor: int) -> str:
    return f"({value})" if divisor == 1 else f"__pcc_floor({value}, {divisor})"
