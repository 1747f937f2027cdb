"""Prints the loops that visit sets of points in a given order. isl finds their bounds."""

from collections.abc import Callable, Iterable
from functools import reduce

import islpy as isl

from irgraph.emit.affine.ranges import c_text

# Given the name of a point's set and its coordinates in C, the code for it.
Visit = Callable[[str, list[str]], list[str]]


def visiting(times: Iterable[isl.Map], known: isl.Set, visit: Visit) -> list[str]:
    """`times` map each point to its turn. The code is right for the `known` parameters."""
    order = reduce(isl.UnionMap.union, map(isl.UnionMap.from_map, times))
    return _lines(isl.AstBuild.from_context(known).node_from_schedule_map(order), visit)


def _lines(node: isl.AstNode, visit: Visit) -> list[str]:
    match isl.ast_node_type(node.get_type()).name:
        case "block":
            children = node.block_get_children()
            inside = (children.get_at(index) for index in range(children.n_ast_node()))
            return [line for child in inside for line in _lines(child, visit)]
        case "for_":
            parts = node.for_get_iterator(), node.for_get_init(), node.for_get_cond()
            counter, start, test = map(c_text, parts)
            step = c_text(node.for_get_inc())
            header = f"for (__pcc_i64 {counter} = {start}; {test}; {counter} += {step}) {{"
            return [header, *_lines(node.for_get_body(), visit), "}"]
        case "if_":
            then = _lines(node.if_get_then_node(), visit)
            other = _lines(node.if_get_else_node(), visit) if node.if_has_else_node() else []
            return [f"if ({c_text(node.if_get_cond())}) {{", *then, "} else {", *other, "}"]
    call = node.user_get_expr()
    name, *coordinates = (c_text(call.op_get_arg(index)) for index in range(call.op_get_n_arg()))
    return ["{", *visit(name, coordinates), "}"]
