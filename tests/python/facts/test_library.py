"""The table of library functions agrees with itself and with the libraries."""

import re
from collections import Counter

import pytest
from irgraph._library import ROWS
from irgraph.facts.library import LIBRARY, is_standard, with_flag
from irgraph.support import toolchain


def test_no_function_has_two_rows():
    counts = Counter(name for names, *_ in ROWS for name in names.split())
    assert [name for name, count in counts.items() if count > 1] == []


def test_each_pointer_of_a_function_that_threads_may_call_has_a_role():
    for names, _, prototype, roles, threads, *_ in ROWS:
        if threads == ("Unsafe",):
            continue
        assert re.fullmatch("[vilprcfdxq][ilprcfdxILPR]*", prototype), names
        for letter, role in zip(prototype[1:], roles or "-" * len(prototype[1:]), strict=True):
            assert role in ("rwof" if letter in "pILPR" else "nsx-"), names


def test_the_profiler_sees_all_that_a_profiled_function_touches():
    profiler = toolchain.library("libpcc-profiler.so").read_bytes()
    for name in with_flag("Hooked"):
        assert f"__pccprof_{name.lstrip('_').removesuffix('_chk')}\0".encode() in profiler
    for names, _, _, roles, threads, *_, flags in ROWS:
        if threads == ("Profiled",):
            assert "Hooked" in flags or not {"r", "w"} & set(roles), names


def test_a_nest_knows_what_its_calls_do_to_errno():
    assert with_flag("OnDevice") < with_flag("InNests")
    assert [name for name in with_flag("InNests") if LIBRARY[name].errno == "Any"] == []


@pytest.mark.parametrize("symbol", ["rand", "localtime", "pthread_self", "lgamma", "_ZNSolsEi"])
def test_the_libraries_own_functions_are_standard(symbol):
    assert is_standard(symbol)


@pytest.mark.parametrize("symbol", ["solve", "ran", "and", "cblas_ddot", "_Z5solvei"])
def test_other_functions_are_not(symbol):
    assert not is_standard(symbol)
