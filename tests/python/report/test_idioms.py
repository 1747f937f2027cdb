"""Each comment on a loop in docs/guide/idioms.md says what pcc does with it."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[3] / "docs" / "guide" / "idioms.md").read_text()


def outcome(remark: str) -> str:
    if code := re.search(r"kept serial.*\[([\w-]+)] \[", remark):
        return f"serial: {code[1]}"
    return "in order" if "kept in order" in remark else "threads"


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_idioms(shell, language):
    source = "".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))
    name = shell.write(f"idioms.{language}", source).name
    remarks = "-Rpass=ml-parallelize", "-Rpass-missed=ml-parallelize"
    said = shell.run("pcc", "-O2", "-fml-parallelize", *remarks, "-c", name).stderr

    found = dict(re.findall(r":(\d+):\d+: remark: (loop (?:threaded|kept).*)", said))
    lines = enumerate(source.splitlines(), 1)
    claims = {number: line.partition("// ")[2] for number, line in lines if "// " in line}
    assert len(claims) > 10
    assert {number: outcome(found[str(number)]) for number in claims} == claims
