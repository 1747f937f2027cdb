"""Between the torch network and its ONNX file."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from irgraph.models.contraph import tokens
from irgraph.models.contraph.network import Embedder, Ranker
from irgraph.models.contraph.views import DESIGN_KEY, RELATIONS, Design, read_design
from irgraph.models.export import export_network, load_parameters, read_model
from irgraph.models.weights import PROVENANCE_KEY, VERSION_KEY, Batch


def to_onnx(embedder: Embedder, version: str, provenance: Mapping[str, object]) -> bytes:
    """Return a weights file for batches of any size."""
    example, dynamic = _example(embedder.design), torch.export.Dim.AUTO
    shapes = {
        name: dict.fromkeys(
            (0, 1) if name.startswith(("text_", "pair_")) else [int(name.endswith("_edges"))],
            dynamic,
        )
        for name in example
    }
    metadata = {
        VERSION_KEY: version,
        DESIGN_KEY: json.dumps(asdict(embedder.design)),
        PROVENANCE_KEY: json.dumps(provenance),
    }
    return export_network(Ranker(embedder), example, shapes, ["distance"], metadata)


def from_onnx(path: Path, version: str) -> Ranker:
    """Return the network whose export is at `path`."""
    model = read_model(path, version)
    design = read_design(path, {entry.key: entry.value for entry in model.metadata_props})
    network = Ranker(Embedder(design))
    load_parameters(network, model, path)
    return network.eval()


def _example(design: Design) -> Batch:
    """Tracing needs shapes only. No two sizes are equal, or it could take them for one."""
    loops, plans, length = 5, 17, 23
    sizes = {
        **dict.fromkeys(("node_kind", "node_token", "node_depth", "node_loop"), (37,)),
        **dict.fromkeys(("digit_node", "digit_symbol", "digit_place"), (41,)),
        **{f"{name}_edges": (3, 43 + index) for index, name in enumerate(RELATIONS)},
        "plan_loop": (plans,),
    }
    reals = {
        "loop_facts": (loops, 1 + design.loop_facts),
        "plan_facts": (plans, 1 + design.plan_facts),
    }
    if design.encoder:
        sizes["pair_token"] = reals["pair_weight"] = (plans, length)
    else:
        sizes["text_token"] = sizes["text_role"] = (loops, length)
        sizes["plan_clauses"] = (plans, tokens.MOST_CLAUSE_WORDS)
    return {
        **{name: np.zeros(size, np.int64) for name, size in sizes.items()},
        **{name: np.ones(size, np.float32) for name, size in reals.items()},
    }
