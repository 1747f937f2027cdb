"""The rules by which two fold logs are compared."""

import pytest
from irgraph.compiler.folds import Copy, FoldLog, OperationHistory, differences, likeliest_causes

SUM = "a.c:3:9"
LOOP, OTHER_LOOP = "a.c:2:1", "a.c:8:1"
REGIONS = {LOOP: "a.c:1:0", OTHER_LOOP: "a.c:7:0"}
FROM_MAIN = ("a.c:20:3",)


def copy(text="", calls=(), *, threaded=False, function="a.c:1:0"):
    regions = frozenset([LOOP] if threaded else [])
    return Copy(text, bool(text), calls, frozenset([function]), regions)


def log(folds=(), survivors=(), *, place=SUM):
    fate = OperationHistory(tuple(folds), tuple(survivors))
    return FoldLog(frozenset([place]), {(place, "fmuladd"): fate}, REGIONS)


ALIKE = {
    "never folded, however it is inlined": (
        log([], [copy(calls=FROM_MAIN)]),
        log([], [copy(), copy(threaded=True)]),
    ),
    "folded before inlining in one and after it in the other": (
        log([copy("rounded")]),
        log([copy("rounded"), copy("rounded", FROM_MAIN, threaded=True)]),
    ),
    "folded for one caller only": (
        log([copy("rounded", FROM_MAIN)], [copy()]),
        log([copy("rounded", FROM_MAIN, threaded=True)], [copy(), copy(threaded=True)]),
    ),
    "rounded by the plugin": (log([copy("rounded 3F9E")]), log([copy("rounded", threaded=True)])),
    "peeled alike outside any threaded loop": (log([copy("rounded")], [copy()]),) * 2,
    "an operation of pcc's own": (log(), log([copy("rounded")], place="guard.h:1:1")),
}
DIFFERENT = {
    "left in the region": (log([copy("rounded")]), log([copy("rounded")], [copy(threaded=True)])),
    "folded only with threads": (log([], [copy()]), log([copy("rounded")])),
    "folded in another way": (log([copy("fused 3F9E")]), log([copy("rounded 3F9E")])),
    "folded in both ways": (
        log([copy("fused 3F9E"), copy("rounded 3F9E", FROM_MAIN)]),
        log([copy("fused 3F9E"), copy("rounded 3F9E", threaded=True)]),
    ),
    "rounded by the plugin, with another fold lost": (
        log([copy("rounded 3F9E"), copy("fused 4001", FROM_MAIN)]),
        log([copy("rounded", threaded=True)]),
    ),
    "no longer inlined": (log([copy("rounded", FROM_MAIN)], [copy()]), log([], [copy()])),
    "peeled, so folded in some iterations": (
        log([copy("rounded")], [copy(calls=FROM_MAIN)]),
        log([copy("rounded")], [copy(calls=FROM_MAIN), copy(calls=FROM_MAIN, threaded=True)]),
    ),
    "fused in some iterations": (
        log([], [copy(), copy("fused 3:5")]),
        log([], [copy(threaded=True), copy("fused 3:5", threaded=True)]),
    ),
    "a vector library": (log([], [copy("vector")]), log([], [copy("vector", threaded=True)])),
}


@pytest.mark.parametrize("name", ALIKE)
def test_alike(name):
    assert differences(*ALIKE[name]) == ()


@pytest.mark.parametrize("name", DIFFERENT)
def test_different(name):
    (found,) = differences(*DIFFERENT[name])
    assert (found.place, found.regions) == (SUM, {LOOP})


def test_a_difference_far_from_any_loop_is_blamed_on_all_but_only_as_a_last_resort():
    far = differences(log([copy("rounded", function="a.c:30:0")]), log())
    near = differences(*DIFFERENT["left in the region"])
    assert likeliest_causes(far, log()) == {LOOP, OTHER_LOOP}
    assert likeliest_causes([*far, *near], log()) == {LOOP}
