"""A source's sites and IR: from the plugin in the user's own compile, or else from one more."""

import json

from irgraph.compiler.source import Source
from irgraph.facts.sites import Unit, plugin_arguments, read_unit
from irgraph.invocation.flags import UNOPTIMISED_IR
from irgraph.legality.judging import Facts
from irgraph.support.limits import compile_limits

# The files in a source's folder, in the order in which the plugin posts them.
PARTS = ("terms.json", "sites.json", "analysis.bc", "verdicts.json", "surveys.json")
TERMS, SITES, BITCODE, VERDICTS, SURVEYS = PARTS


def read_facts(source: Source) -> Facts:
    _, sites, bitcode, *findings = (source.folder / name for name in PARTS)
    unit = listed_unit(source)  # which refuses a source that is past a limit
    if not (unit and bitcode.exists()):
        job = source.compile_job([*UNOPTIMISED_IR, *plugin_arguments(sites)]).without(
            prefixes=("-fdebug-prefix-map=", "-fdebug-compilation-dir=")
        )
        source.run(job.writing_bitcode(str(bitcode)), "the compile for analysis", compile_limits())
        unit = read_unit(sites)
    judged, surveyed = (json.loads(it.read_bytes()) if it.exists() else None for it in findings)
    return Facts(unit, bitcode.read_bytes(), judged, surveyed)


def record_terms(source: Source) -> dict[str, object]:
    """What the plugin would have put in the record of clang's object. Empty if it gets none."""
    terms = source.folder / TERMS
    return dict(json.loads((terms.exists() and terms.read_bytes()) or "{}"))


def listed_unit(source: Source) -> Unit | None:
    sites = source.folder / SITES
    return read_unit(sites) if sites.exists() else None
