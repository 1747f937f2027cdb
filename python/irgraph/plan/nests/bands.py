"""Asks isl's scheduler for loops that can be tiled together, skewed if need be."""

from collections.abc import Sequence
from functools import reduce

import islpy as isl

from irgraph.legality.nests.dependences import Dependences
from irgraph.legality.nests.model import Statement
from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.nests.schedules import Row

_STEEPEST_SKEW = 4
_LONGEST_SHIFT = 8


def permutable_rows(group: Sequence[Statement], dependences: Dependences, outer: int) -> list[Row]:
    """Rows along which no dependence runs backward, in one iteration of the `outer` loops."""
    sets = dependences.sets
    fixed = group[0].counters[:outer]

    def inside(each: Statement) -> isl.Map:
        own = [f"x{depth}" for depth in range(outer, each.depth)]
        name = f"S{each.number}"
        return sets.map(f"{name}[{', '.join([*fixed, *own])}] -> {name}[{', '.join(own)}]", fixed)

    drop = {each.number: inside(each) for each in group}
    domains = (sets.instances(each).apply(drop[each.number]).to_union_set() for each in group)
    order = reduce(
        isl.UnionMap.union,
        (
            _without_sizes(pairs.apply_domain(drop[source]).apply_range(drop[sink])).to_union_map()
            for (source, sink), pairs in dependences.pairs.items()
        ),
    )
    sets.isl.set_schedule_maximize_band_depth(1)
    sets.isl.set_schedule_outer_coincidence(0)
    sets.isl.set_schedule_treat_coalescing(0)
    sets.isl.set_schedule_max_coefficient(_STEEPEST_SKEW)
    sets.isl.set_schedule_max_constant_term(_LONGEST_SHIFT)
    wishes = isl.ScheduleConstraints.on_domain(reduce(isl.UnionSet.union, domains))
    band = wishes.set_validity(order).compute_schedule().get_root().child(0)
    if isl.schedule_node_type(band.get_type()).name != "band" or not band.band_get_permutable():
        return []

    by_name = {f"S{each.number}": each for each in group}
    members = band.band_get_partial_schedule()
    rows: list[Row] = []
    for member in range(band.band_n_member()):
        row: Row = {}
        functions = members.get_union_pw_aff(member).get_pw_aff_list()
        for function in map(functions.get_at, range(len(functions))):
            each = by_name[function.get_domain_space().get_tuple_name(isl.dim_type.set)]
            pieces = function.get_pieces()
            if len(pieces) == 1 and (value := _polynomial(pieces[0][1], each, outer)) is not None:
                row[each.number] = value
        if len(row) < len(group):
            break
        rows.append({each.number: row[each.number] for each in group})
    return rows


def _without_sizes(pairs: isl.Map) -> isl.Map:
    """A superset with no far ends, which cannot shape a tile and slow the scheduler down."""
    space = pairs.project_out_all_params().get_space()
    found = isl.Map.empty(space)
    for piece in pairs.project_out_all_params().remove_divs().get_basic_maps():
        kept = isl.BasicMap.universe(space)
        for constraint in piece.get_constraints():
            if abs(constraint.get_constant_val().to_python()) <= _LONGEST_SHIFT:
                kept = kept.add_constraint(constraint)
        found |= kept.to_map()
    return found.coalesce()


def _polynomial(function: isl.Aff, statement: Statement, outer: int) -> Polynomial | None:
    if function.dim(isl.dim_type.div) or not function.get_denominator_val().is_one():
        return None
    count = function.dim(isl.dim_type.param)
    names: dict[isl.dim_type, Sequence[object]] = {
        isl.dim_type.param: [function.get_dim_name(isl.dim_type.param, n) for n in range(count)],
        isl.dim_type.in_: statement.counters[outer:],
    }
    terms = (
        Polynomial.of(str(name)) * function.get_coefficient_val(kind, index).to_python()
        for kind, each in names.items()
        for index, name in enumerate(each)
    )
    return sum(terms, Polynomial.of(function.get_constant_val().to_python()))
