"""Each loop as the parser sees it, since a macro can hide an operator, a call or a pragma."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from irgraph.facts.sites import Site
from irgraph.support.errors import IrgraphError
from irgraph.tools.annotate.compiler import Compiler
from irgraph.tools.annotate.tokens import outermost, tokens, with_insertions

# Compilers expand macros in a directive, and these are all the words that we put in one.
_WORDS = """
    omp parallel for if private firstprivate lastprivate reduction linear collapse schedule static
    dynamic guided monotonic min max acc loop copy copyin copyout data size get long double
"""


@dataclass(frozen=True, slots=True)
class Expansion:
    """`header` is cut at its semicolons. `before` is the token or directive in front."""

    before: str
    header: tuple[tuple[str, ...], ...]
    body: tuple[str, ...]
    macros: frozenset[str]  # those of `_WORDS` that are macros here


def expand(compiler: Compiler, text: str, sites: Sequence[Site]) -> dict[int, Expansion]:
    """By site id."""
    tests = "".join(f'\n#ifdef {word}\n"{word}"\n#endif\n' for word in _WORDS.split())
    marks = []
    for site in sites:
        assert site.layout
        marks.append((site.layout.parts["after"].begin, f" __pcc_end_{site.id} "))
    for site in sites:
        assert site.layout
        marks.append((site.layout.begin, f" __pcc_macros_{site.id}{tests}__pcc_loop_{site.id} "))
    output = compiler.run(with_insertions(text, marks), "-E", "-P")
    if output is None:
        raise IrgraphError(f"cannot preprocess a copy of {compiler.source}")

    start = max(output.find("__pcc_macros_"), 0)
    words = tokens(output[output.rfind("\n", 0, max(start - 1000, 0)) + 1 :])
    is_mark = re.compile(r"__pcc_(macros|loop|end)_\d+").fullmatch
    places = {word: place for place, word in enumerate(words) if is_mark(word)}
    found = {}
    for site in sites:
        first, keyword, end = (places[f"__pcc_{it}_{site.id}"] for it in ("macros", "loop", "end"))
        loop = [word for word in words[keyword + 2 : end] if not is_mark(word)]
        close = next(place for place, word in outermost(loop) if word == ")")
        inside = loop[1:close]
        cuts = [-1, *(place for place, word in outermost(inside) if word == ";"), len(inside)]
        found[site.id] = Expansion(
            words[first - 1],
            tuple(tuple(inside[a + 1 : b]) for a, b in pairwise(cuts)),
            tuple(loop[close + 1 :]),
            frozenset(word.strip('"') for word in words[first + 1 : keyword]),
        )
    return found
