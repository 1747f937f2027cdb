"""A project's loops as one self-contained HTML page. The files in `web/` show the data."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from irgraph.report.blockers import rank_blockers
from irgraph.report.page_data import page_data, reason_codes
from irgraph.report.project import Project
from irgraph.report.sources import readable
from irgraph.report.standings import Standings

PAGE_START = '<!doctype html>\n<html lang="en" class="pcc-report">'
_WEB = Path(__file__).with_name("web")
_SCRIPTS = ("dom", "list", "source", "graph", "details", "search", "links", "main")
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
    standings = Standings(project)
    environment.filters |= {
        "readable": readable,
        "file_name": project.name,
        "weight": standings.weights.text,
        "number": "{:,}".format,
    }
    style = (_WEB / "page.css").read_text(encoding="utf-8")
    script = "\n".join((_WEB / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    records = [entry.record for entry in project.entries]
    blockers = rank_blockers(standings.blocked_heads(), standings.weights)[:_MOST_BLOCKERS]
    index, files = page_data(project, standings, blockers, with_source=with_source)
    return environment.get_template("page.html").render(
        project=project,
        title=project.name(project.sources[0]) if len(project.sources) == 1 else project.root.name,
        basis=standings.weights.basis,
        states=Counter(standings.states.values()),
        verdicts=Counter(record.verdict for record in records),
        reasons=Counter(code for record in records for code in reason_codes(record)),
        threaded_weight=standings.threaded_weight,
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
