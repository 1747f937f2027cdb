"""Prints the loops that visit sets of points in a given order. isl finds their bounds."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import islpy as isl

from irgraph.emit.affine.ranges import c_text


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
