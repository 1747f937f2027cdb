"""Asks the ordered analysis about source loops. passes/Ordered has the last word, on final IR."""

import json
from collections.abc import Sequence

from irgraph.facts.sites import Site, plain_symbol
from irgraph.facts.surveys import Survey, read_survey
from irgraph.facts.verdicts import LoopPlace
from irgraph.legality.join import places_of
from irgraph.legality.judging import Facts
from irgraph.support import cache


def survey_sites(facts: Facts, sites: Sequence[Site], *, heeds_bounds: bool) -> list[list[Survey]]:
    """For each site, a survey of every IR loop that it became."""
    starts = {(line, column) for site in sites for _, line, column in places_of(site)}
    settings = json.dumps([heeds_bounds, sorted(starts), sorted(facts.unit.math_functions)])
    key = cache.key_of(b"surveys", settings.encode(), facts.bitcode)
    records = facts.surveyed
    if records is None and (stored := cache.load(key)):
        records = json.loads(stored)
    else:
        if records is None:
            records = facts.module.loop_surveys(starts, heeds_bounds=heeds_bounds)
        cache.store(key, json.dumps(records).encode())

    found: dict[LoopPlace, list[Survey]] = {}
    for record in records:
        _, line, column = record["position"]
        place = plain_symbol(record["function"]), line, column
        found.setdefault(place, []).append(read_survey(record))
    return [[it for place in places_of(site) for it in found.get(place, ())] for site in sites]
