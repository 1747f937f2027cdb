"""Prints the serial loops of a restructured nest, and the functions that run its phases."""

from collections.abc import Sequence

from irgraph.emit.affine.spaces import Space, work
from irgraph.emit.affine.statements import Names, outer_name, tile_names, with_roots
from irgraph.emit.nests.blocks import block_loops
from irgraph.emit.nests.points import point_loops
from irgraph.legality.nests.schedules import Phase, Repeat, Stage, source_row
from irgraph.plan.plans import MIN_WORK_CYCLES, Reordered

_FEWEST_TILES = 2
_FEWEST_STRIPS = 4
_BLOCK_PACE = 16  # how many of the estimate's cycles pass in one, in a register block
_CYCLES_PER_STRIP = 1 << 25  # of the estimate


class StagePrinter:
    """Collects the functions that the printed stages call."""

    def __init__(self, plan: Reordered, names: Names) -> None:
        self.functions: list[str] = []
        self._plan, self._names, self._nest = plan, names, plan.nest
        self._count = 0

    def stages(self, stages: Sequence[Stage], space: Space) -> list[str]:
        lines = []
        for stage in stages:
            if isinstance(stage, Repeat):
                lines += self._repeat(stage, space)
            else:
                lines += self._phase(stage, space)
        return lines

    def _repeat(self, stage: Repeat, space: Space) -> list[str]:
        members = [self._nest.statements[number] for number in stage.statements]
        low, high = space.bounds(source_row(members, space.depth), ())
        name, sign = outer_name(space.depth), "" if members[0].levels[space.depth].step > 0 else "-"
        return [
            "{",
            "#pragma clang loop unroll(disable)",
            f"for (__pcc_i64 __at = {low}, __last = {high}; __at <= __last; ++__at) {{",
            f"{name} = __in->{name} = {sign}__at;",
            *self.stages(stage.stages, space._replace(depth=space.depth + 1)),
            "} }",
        ]

    def _define(self, head: str, body: list[str], *attributes: str) -> None:
        listed = ", ".join(["__noinline__", *attributes])
        start = f"static __attribute__(({listed})) void {head} {{"
        self.functions += [start, *with_roots(body), "}"]

    def _phase(self, phase: Phase, outside: Space) -> list[str]:
        name, names = f"{self._names.prefix}_{self._count}", self._names
        self._count += 1
        space = outside._replace(rows=[tile.row for tile in phase.tiles])
        members = [self._nest.statements[number] for number in phase.statements]
        used = {access.place.array for each in members for access in each.accesses}
        arrays = sorted(used - self._nest.temporaries(members, space.depth))
        ends = tile_names(len(phase.tiles))

        def head(job: str, qualifier: str) -> str:
            pointers = (f"__pcc_pointer {qualifier}__a{number}" for number in arrays)
            given = [f"{names.structure} *__in", *pointers, *(f"__pcc_i64 {end}" for end in ends)]
            return f"{name}_{job}({', '.join(given)})"

        def call(job: str) -> str:
            return f"{name}_{job}({', '.join(['__in', *map(names.base, arrays), *ends])});"

        # Within one tile no other thread touches its data, so the guard makes `restrict` true.
        self._define(head("points", "__restrict "), names.loads(point_loops(phase, space, names)))
        if not phase.tiles:
            return [call("points")]
        if phase.block:
            body = names.loads(block_loops(phase, space, names, call("points")))
            width = f"__min_vector_width__({8 * self._nest.vector_bytes})"
            self._define(head("blocks", ""), body, width)
        tiles = self._tile_loops(phase, space, call("blocks" if phase.block else "points"))
        self._define(
            f"{name}(void *__inputs, const __pcc_stretch *__part, __pcc_turn __turn)",
            [f"{names.structure} *__in = ({names.structure} *)__inputs;", *names.loads(tiles)],
        )
        return self._share(name, phase, space)

    def _tile_loops(self, phase: Phase, space: Space, run: str) -> list[str]:
        lines, pipeline = [], phase.sharing == "pipeline"
        for number in range(len(phase.tiles)):
            low, high = self._tile_bounds(phase, space, number)
            lines += [
                "#pragma clang loop unroll(disable)",
                f"for (__pcc_i64 __lo{number} = {low}, __end{number} = {high},"
                f" __size{number} = {self._tile_size(phase, space, number)};"
                f" __lo{number} <= __end{number}; __lo{number} += __size{number}) {{",
                f"__pcc_i64 __hi{number} ="
                f" __pcc_lesser(__lo{number} + __size{number} - 1, __end{number});",
                *(["__pcc_await(__turn, __hi1);"] if pipeline and number == 1 else []),
            ]
        if not pipeline:
            return [*lines, run, "}" * len(phase.tiles)]
        closing = "}" * (len(phase.tiles) - 2)
        # A follower relies on all tasks before its leader too, so none ends before its own leader.
        finish = ["__pcc_await(__turn, __pcc_largest);", "__pcc_reach(__turn, __pcc_largest);"]
        return [*lines, run, closing, "__pcc_reach(__turn, __hi1); } }", *finish]

    def _tile_bounds(self, phase: Phase, space: Space, number: int) -> tuple[str, str]:
        """A task's part of a shared loop is enough, unless earlier tiles may narrow the loop."""
        row = phase.tiles[number].row
        if number not in phase.shared:
            return space.bounds(row, range(number))
        part = f"__part[{phase.shared.index(number)}]"
        if not number or phase.sharing == "even":
            return f"{part}.__from", f"{part}.__to"
        low, high = space.bounds(row, range(number))
        return f"__pcc_greater({part}.__from, {low})", f"__pcc_lesser({part}.__to, {high})"

    def _tile_size(self, phase: Phase, space: Space, number: int) -> str:
        """A small product packs few strips at a time, since each new page of stack is a fault."""
        size, block = phase.tiles[number].size, phase.block
        if not block or number != block.columns:
            return str(size)
        cycles = work([self._nest.statements[each] for each in block.statements], space.depth)
        strips = f"({_FEWEST_STRIPS} + {cycles} / {_CYCLES_PER_STRIP})"
        return f"__pcc_lesser({size}, {strips} * {block.width})"

    def _share(self, task: str, phase: Phase, space: Space) -> list[str]:
        shared = (phase.tiles[number] for number in phase.shared)
        loops = [f"{{{', '.join(space.bounds(it.row, ()))}, {it.grain or 1}}}" for it in shared]
        members = [self._nest.statements[number] for number in phase.statements]
        cycles = f"{work(members, space.depth)} / {_BLOCK_PACE if phase.block else 1}"
        site, pays, flags = f"&{self._names.prefix}_site", f"__work >= {MIN_WORK_CYCLES}", "0"
        if phase.sharing == "pipeline":  # with one tile in a row, each thread waits for the last
            first, last = space.bounds(phase.tiles[1].row, ())
            pays += f" && {last} - {first} >= {_FEWEST_TILES * phase.tiles[1].size}"
        if self._plan.forced:
            pays, flags = f"__pcc_still_forced({site}) || ({pays})", "__pcc_forced"
        return [
            f"{{ __pcc_i64 __work = {cycles} + 1;",
            f"__pcc_stretch __loops[] = {{{', '.join(loops)}}};",
            f"__pcc_run_phase({site}, {task}, __in, __loops, {len(loops)},",
            f"{phase.tiles[0].size}, __pcc_{phase.sharing}, {pays} ? __work : 0, {flags}, 0); }}",
        ]
