"""Turns one program's runs into evidence on today's loops, leaving out what is stale."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from irgraph.facts.verdicts import Position
from irgraph.profile.evidence import Access, Dependence, Evidence, Storage, Survey
from irgraph.profile.library import KINDS, REACHES, Build, SourceLoop, Summary, Unit, c
from irgraph.profile.matching import Comparison, Fit, Sources, paired_loops, relocated

_UNKNOWN = Storage("unknown", "")
_LOOP_CHANGED = "the loop has changed since, or is compiled with other options"
_CONSTANT_CHANGED = "a constant in the loop has changed, and not as a growing size would"


@dataclass(frozen=True, slots=True)
class Stale:
    function: str
    position: Position
    cause: str


class _StaleCallee(Exception):
    pass


class Judge:
    """`own` are the build's units that were compiled from the source of `current`."""

    def __init__(self, build: Build, own: Sequence[Unit], current: Unit, sources: Sources) -> None:
        self._build, self._own, self._current, self._sources = build, own, current, sources
        self._compare = cache(Comparison)
        self._callee_fit = cache(self._fit_of_callee)
        self._access = cache(self._access_at)

    def findings(self) -> Iterator[Evidence | Stale]:
        """An inline function that several units hold has findings from each."""
        for unit in self._build.units:
            comparison = self._compare(unit, self._current)
            for name in filter(unit.numbers.__contains__, self._current.with_loops):
                old = unit.function(unit.numbers[name])
                new = self._current.function(self._current.numbers[name])
                if unit not in self._own and not (old.is_shared and new.is_shared):
                    continue
                pairs = paired_loops(old, new)
                for before, after in pairs:
                    yield from self._judge(comparison, name, before, after)
                lost = set(old.loops).difference(before for before, _ in pairs)
                if any(self._build.summary(unit, loop).entries for loop in lost):
                    paired = {after for _, after in pairs}
                    unpaired = (loop for loop in new.loops if loop not in paired)
                    yield from (Stale(name, loop.position, _LOOP_CHANGED) for loop in unpaired)

    def summaries(self) -> list[str]:
        others = (unit for unit in self._build.units if unit not in self._own)
        return [unit.summaries for unit in others if self._sources.is_unchanged(unit, self._locate)]

    def survey(self) -> Survey:
        summaries, outdated, has_edits = [], [], False
        for unit in self._build.units:
            if unit in self._own or self._sources.is_unchanged(unit, self._locate):
                continue
            if today := self._sources.compiled(self._locate(unit.source)):
                summaries.append(today.summaries)
            else:
                outdated.append(unit.summaries)
            has_edits |= today is None or self._compare(unit, today).has_edits
        return Survey(tuple(summaries), tuple(outdated), has_edits)

    def _locate(self, path: Path) -> Path:
        return relocated(path, self._own[0].source, self._current.source) if self._own else path

    def _judge(
        self, comparison: Comparison, function: str, old: SourceLoop, new: SourceLoop
    ) -> Iterator[Evidence | Stale]:
        summary = self._build.summary(comparison.old, old)
        if not summary.entries:
            return
        fit = comparison.fit(old.code, new.code)
        if fit == "changed":
            yield Stale(function, new.position, _CONSTANT_CHANGED)
            return
        try:
            fits = {fit, *(self._callee_fit(*callee) for callee in summary.callees)}
        except _StaleCallee as cause:
            yield Stale(function, new.position, str(cause))
            return
        yield Evidence(
            function,
            new.position,
            summary.entries,
            summary.iterations,
            summary.longest,
            share=min(1.0, summary.cycles / max(self._build.cycles, 1)),
            iteration_cycles=summary.cycles / max(summary.iterations, 1),
            dependences=Deferred(partial(self._dependences, comparison.old, summary)),
            callees=tuple(sorted({self._name(*callee) for callee in summary.callees})),
            unseen=tuple(summary.unseen),
            resized="resized" in fits,
            instructions=summary.instructions,
            surroundings_changed=any(
                self._compare(own, self._current).has_edits for own in self._own
            ),
            early_exits=summary.early_exits,
        )

    def _name(self, unit: int, function: int) -> str:
        return self._build.units[unit].function_name(function)

    def _fit_of_callee(self, unit_number: int, number: int) -> Fit:
        unit = self._build.units[unit_number]
        callee = unit.function(number)
        if unit in self._own or (callee.is_shared and callee.name in self._current.numbers):
            today: Unit | None = self._current
        elif self._sources.is_unchanged(unit, self._locate):
            return "same"
        else:
            today = self._sources.compiled(self._locate(unit.source))
        if today is None:
            place = f"the callee '{callee.source_name}' is in {unit.source}"
            raise _StaleCallee(f"{place}, which has changed since or cannot be read")
        comparison = self._compare(unit, today)
        pair = comparison.versions(callee.name)
        fit = comparison.fit(callee.code, pair[1].code) if pair else "changed"
        if fit == "changed":
            raise _StaleCallee(f"the callee '{callee.source_name}' has changed since")
        return fit

    def _site(self, unit_number: int, number: int) -> tuple[str, Position]:
        unit = self._build.units[unit_number]
        function, position = unit.site(number)
        if unit in self._own or unit.function(unit.numbers[function]).is_shared:
            return self._compare(unit, self._current).site(number)
        return function, position

    def _access_at(self, unit: int, site: int, loop_unit: int, through: int) -> Access:
        call = None if through == c.PCC_NONE else self._site(loop_unit, through)[1]
        return Access(*self._site(unit, site), call, self._build.units[unit].is_call(site))

    def _storage(self, item: Any) -> Storage:
        if item.unit == c.PCC_NONE:
            return _UNKNOWN
        unit = self._build.units[int(item.unit)]
        if unit in self._own:
            return self._compare(unit, self._current).storages[int(item.index)]
        storage = unit.storages[int(item.index)]
        if storage.kind != "global":
            return storage
        return replace(storage, elsewhere="static" if unit.is_static(item.index) else "external")

    def _dependences(self, holder: Unit, summary: Summary) -> tuple[Dependence, ...]:
        unit = self._build.units.index(holder)
        return tuple(
            Dependence(
                KINDS[found.kind],
                REACHES[found.reach],
                self._access(found.source.unit, found.source.index, unit, found.source_through),
                self._access(found.sink.unit, found.sink.index, unit, found.sink_through),
                self._storage(found.storage),
                found.count,
                bool(found.is_counter),
                bool(found.is_early),
            )
            for found in summary.dependences
        )


# A tuple that is built on first use. A profile has many dependences, and few are ever read.
_Item = TypeVar("_Item")


class Deferred(Sequence[_Item]):
    def __init__(self, make: Callable[[], tuple[_Item, ...]]) -> None:
        self._make = make

    @cached_property
    def _items(self) -> tuple[_Item, ...]:
        return self._make()

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __iter__(self) -> Iterator[_Item]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        return self._items == other

    def __hash__(self) -> int:
        return hash(self._items)

    def __repr__(self) -> str:
        return repr(self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._items,)
