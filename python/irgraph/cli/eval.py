"""`irgraph eval`: score a model on loops that it was not trained on."""

from pathlib import Path
from typing import Annotated

import typer

from irgraph.cli.options import SOURCE_LEVEL, Model, ModelOption, refuse_options


def evaluate(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="From irgraph corpus; or a suite's directory or table."
        ),
    ],
    model: ModelOption = Model.RANKER,
    weights: Annotated[Path | None, typer.Option(help="Instead of the shipped weights.")] = None,
    ablations: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", exists=True, file_okay=False, help="The weights that lack a view."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    run: Annotated[
        bool, typer.Option("--run", help="MPI-RICAL and HPCL: also build and run the programs.")
    ] = False,
    neighbours: Annotated[
        Path | None,
        typer.Option(
            metavar="DATA", help="HPCL: also score the nearest neighbour in this data set."
        ),
    ] = None,
) -> None:
    """Score a model and its baselines on the families that its training left out, or on a suite.

    For MV-GNN, a suite's programs are built and run.
    """
    refuse_options(model, [Model.MPI_RICAL, Model.HPCL], run=run)
    refuse_options(model, [Model.HPCL], neighbours=neighbours)
    refuse_options(model, set(Model) - set(SOURCE_LEVEL), ablations=ablations)
    if model in SOURCE_LEVEL:
        from irgraph.training.source.evaluation import evaluate as evaluate_source

        evaluate_source(data, model, weights, neighbours, run, as_json)
        return
    if model is Model.RANKER:
        from irgraph.training.ranker.commands import evaluate as score
    elif model is Model.CLAUSES:
        from irgraph.training.clauses.evaluation import evaluate as score
    elif model is Model.DEVICES:
        from irgraph.training.devices.evaluation import evaluate as score
    else:
        from irgraph.training.mvgnn.evaluation import evaluate as score
    score(data, weights, as_json, ablations)
