"""The option by which `corpus`, `train` and `eval` choose a model."""

from enum import StrEnum
from typing import Annotated

import typer

from irgraph.errors import IrgraphError


class Model(StrEnum):
    RANKER = "ranker"
    MV_GNN = "mv-gnn"


ModelOption = Annotated[Model, typer.Option(help="Which model.")]


def refuse_options(model: Model, **given: object) -> None:
    """`given` has the options that only the other model takes."""
    for name, value in given.items():
        if value is not None and value is not False:
            raise IrgraphError(f"--{name.replace('_', '-')} does not apply to --model {model}")
