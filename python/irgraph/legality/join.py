"""Ties each source loop to the verdicts on the IR loops that it became."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site, Unit, plain_symbol
from irgraph.facts.verdicts import LoopPlace, Obstacle, Status, Verdict
from irgraph.legality.naming import naming_obstacle

_WORST_FIRST: tuple[Status, ...] = ("dependent", "unknown", "observed", "guarded", "proved")


def functions_with_sites(unit: Unit, symbols: Iterable[str]) -> list[str]:
    """Those of the IR's functions that hold one of the unit's loops."""
    wanted = {symbol for site in unit.sites for symbol in site.symbols}
    return [symbol for symbol in dict.fromkeys(symbols) if plain_symbol(symbol) in wanted]


def join_loops(unit: Unit, verdicts: Iterable[Verdict]) -> tuple[Loop, ...]:
    """One loop for each site, in the same order."""
    found: dict[LoopPlace, list[Verdict]] = {}
    for verdict in verdicts:
        place = plain_symbol(verdict.function), verdict.position.line, verdict.position.column
        found.setdefault(place, []).append(verdict)
    claims = Counter(place for site in unit.sites for place in places_of(site))
    return tuple(_join(unit, site, found, claims) for site in unit.sites)


def places_of(site: Site) -> Counter[LoopPlace]:
    """How many of the site's instances are at each place."""
    return Counter(
        (symbol, instance.position.line, instance.position.column)
        for instance in site.instances
        for symbol in instance.symbols
    )


def _join(
    unit: Unit, site: Site, found: Mapping[LoopPlace, Sequence[Verdict]], claims: Counter[LoopPlace]
) -> Loop:
    places = places_of(site)
    if any(claims[place] > 1 or len(found.get(place, ())) > places[place] for place in places):
        return Loop(site, (), "unknown", site.obstacle or Obstacle("ambiguous-position"))
    verdicts = tuple(verdict for place in places for verdict in found.get(place, ()))
    if not verdicts:
        return Loop(site, (), "unknown", site.obstacle or Obstacle("not-emitted"))
    return judged_loop(unit, site, verdicts)


def judged_loop(unit: Unit, site: Site, verdicts: tuple[Verdict, ...]) -> Loop:
    """The site as the worst of its verdicts has it."""
    worst = min(verdicts, key=lambda verdict: _WORST_FIRST.index(verdict.status))
    # A dependence is worth knowing even where the loop's form would have to change as well.
    obstacle = worst.obstacle if worst.status == "dependent" else site.obstacle or worst.obstacle
    if site.obstacle and site.obstacle.code == "opted-out":
        obstacle = site.obstacle
    return Loop(site, verdicts, worst.status, obstacle or naming_obstacle(unit, site, verdicts))
