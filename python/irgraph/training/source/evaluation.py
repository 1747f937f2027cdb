"""`irgraph eval` for the source-level models."""

from pathlib import Path

from irgraph.models.transformer.shape import Task
from irgraph.support.errors import IrgraphError
from irgraph.training.printing import print_json, print_table
from irgraph.training.source.scoring import building, clauses, directives, language, mpi


def evaluate(
    data: Path, model: str, weights: Path | None, training: Path | None, run: bool, as_json: bool
) -> None:
    if not data.exists():
        raise IrgraphError(f"there is no {data}")
    match Task(model):
        case Task.LANGUAGE:
            results = language.score(data, weights)
        case Task.CLAUSES:
            results = clauses.score(data, weights)
        case Task.MPI:
            results = mpi.score(data, weights, run)
        case Task.DIRECTIVES:
            results = directives.score(data, weights, training)
            results += [building.score(data, weights)] if run else []
    if as_json:
        print_json(tables=results)
        return
    for result in results:
        rows = [["", *next(iter(result.rows.values()), ())]]
        for name, row in result.rows.items():
            cells = (f"{x:.3f}" if isinstance(x, float) else str(x) for x in row.values())
            rows.append([name, *cells])
        print(result.title)
        print_table(rows, width=120)
