"""docs/guide/reasons.md has every reason code, and pcc says of each example what the page says."""

import shlex
from typing import get_args

import pytest
from irgraph._reasons import ROWS
from irgraph.facts.reasons import REASONS, ReasonClass
from irgraph.report.records import read_report
from irgraph.report.remarks import remedy_summary

from tests.reasons_page import EXAMPLES, SECTIONS


def test_the_page_lists_each_code_once():
    assert sorted(SECTIONS) == sorted(REASONS)


def test_each_row_has_known_classes_and_templates():
    for reason in REASONS.values():
        assert set(reason.classes) <= set(get_args(ReasonClass))
        assert "{" not in reason.message.format(subject="", detail="")
        assert "{" not in reason.remedy.format(subject="")
        assert not any("{" in note.format(subject="", code="") for note in reason.notes)


def test_each_enumerator_is_named_after_its_code():
    assert [name.lower() for (name,), *_ in ROWS] == [code.replace("-", "") for code in REASONS]


@pytest.mark.parametrize("example", EXAMPLES, ids=[each.code for each in EXAMPLES])
def test_example(shell, example):
    name = shell.write(f"example.{example.language}", example.source).name
    words = shlex.split(example.command)
    if example.is_profiled:
        shell.run("pcc", "-fml-profile-generate=profile", name)
        shell.run("./a.out")
        words += ["-fml-parallelize=observed", "-fml-profile-use=profile"]
    shell.run("env", *words, "-c", name, "-fml-report=report.json")

    lines = enumerate(example.source.splitlines(), 1)
    (marked,) = (number for number, line in lines if line.endswith("// serial"))
    loop = next(loop for loop in read_report(shell.folder / "report.json") if loop.line == marked)
    reason = loop.not_ordered if example.is_second else loop.reason
    if example.code == "lent-variable":
        reason = loop.obstacles[1]
    assert reason
    assert reason.code == example.code
    remedy = f"next: {remedy_summary(reason)}\n" if reason.remedy else ""
    assert example.said == f"why:  {reason.message}\n{remedy}"
