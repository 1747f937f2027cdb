"""docs/guide/reasons.md has every reason code, and pcc says of each example what the page says."""

import re
import shlex
from pathlib import Path
from typing import get_args

import pytest
from irgraph._reasons import ROWS
from irgraph.facts.reasons import REASONS, ReasonClass

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs" / "guide" / "reasons.md").read_text()
SECTIONS = re.findall(r"^### `(.+)`\n((?s:.*?))(?=^##+ |\Z)", PAGE, re.MULTILINE)
USUAL_COMMAND = "pcc -fml-parallelize"
PROFILED = re.search(r"^## The evidence does not suffice\n((?s:.*?))^## ", PAGE, re.MULTILINE)[1]
SECOND = re.search(r"^## Not with its effects in order.*\n((?s:.*?))^## ", PAGE, re.MULTILINE)[1]
# These need an edit or a model's answer, which test_observed.py supplies.
EXAMPLES = [each for each in SECTIONS if each[0] not in ("stale-profile", "model-disagrees")]


def test_the_page_lists_each_code_once():
    assert sorted(code for code, _ in SECTIONS) == sorted(REASONS)


def test_each_row_has_known_classes_and_templates():
    for reason in REASONS.values():
        assert set(reason.classes) <= set(get_args(ReasonClass))
        assert "{" not in reason.message.format(subject="", detail="")
        assert "{" not in reason.remedy.format(subject="")
        assert not any("{" in note.format(subject="", code="") for note in reason.notes)


def test_each_enumerator_is_named_after_its_code():
    assert [name.lower() for (name,), *_ in ROWS] == [code.replace("-", "") for code in REASONS]


@pytest.mark.parametrize(("code", "section"), EXAMPLES, ids=[code for code, _ in EXAMPLES])
def test_example(shell, code, section):
    language, source = re.search(r"^```(c|cpp)\n(.*?)^```", section, re.MULTILINE | re.S).groups()
    command = re.match(r"// \$ (.*)", source)
    name = shell.write(f"example.{language}", source).name
    words = shlex.split(command[1] if command else USUAL_COMMAND)
    if section in PROFILED:
        shell.run("pcc", "-fml-profile-generate=profile", name)
        shell.run("./a.out")
        words += ["-fml-parallelize=observed", "-fml-profile-use=profile"]
    shell.run("env", *words, "-c", name, "-fml-report=report.json")

    (marked,) = (n for n, line in enumerate(source.splitlines(), 1) if line.endswith("// serial"))
    loop = next(loop for loop in shell.loops() if loop["line"] == marked)
    reason = loop["not_ordered" if section in SECOND else "reason"]
    assert reason
    assert reason["code"] == code
    said = re.search(r"^```text\n(.*?)^```", section, re.MULTILINE | re.S)[1]
    assert said == f"why:  {reason['message']}\nnext: {reason['remedy']}\n"
