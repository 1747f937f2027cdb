"""A project's loops as one self-contained HTML page. The files in `web/` show the data."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from irgraph.report.blockers import is_blocked, rank_blockers, threaded_weight
from irgraph.report.page_data import page_data, weight_text
from irgraph.report.project import Project
from irgraph.report.sources import readable

PAGE_START = '<!doctype html>\n<html lang="en" class="pcc-report">'
_WEB = Path(__file__).with_name("web")
_SCRIPTS = ("dom.js", "list.js", "source.js", "graph.js", "details.js", "main.js")
_MOST_BLOCKERS = 40


def html_page(project: Project, *, with_source: bool = True) -> str:
    environment = Environment(
        loader=FileSystemLoader(_WEB),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    is_profiled = project.is_profiled
    environment.filters |= {
        "readable": readable,
        "file_name": project.name,
        "weight": lambda weight: weight_text(weight, is_share=is_profiled),
        "number": "{:,}".format,
    }
    style = (_WEB / "page.css").read_text(encoding="utf-8")
    script = "\n".join((_WEB / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    records = [entry.record for entry in project.entries]
    blockers = rank_blockers(project)[:_MOST_BLOCKERS]
    index, files = page_data(project, blockers, with_source=with_source)
    return environment.get_template("page.html").render(
        project=project,
        title=project.name(project.sources[0]) if len(project.sources) == 1 else project.root.name,
        is_profiled=is_profiled,
        decisions=Counter(record.decision for record in records),
        verdicts=Counter(record.verdict for record in records),
        reasons=Counter(record.reason.code for record in records if record.reason),
        blocked=sum(map(is_blocked, records)),
        threaded_weight=threaded_weight(project),
        blockers=blockers,
        index=index,
        files=files,
        style=style,
        script=script,
        # The browser runs this script and this style alone, and fetches nothing.
        policy=f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}",
    )


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
