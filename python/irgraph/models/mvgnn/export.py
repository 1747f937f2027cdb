"""Between the torch network and its ONNX file."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from irgraph.models.export import export_network, load_parameters, read_model
from irgraph.models.mvgnn.coarsening import MOST_NODES
from irgraph.models.mvgnn.features import FEATURES
from irgraph.models.mvgnn.network import VIEWS, MvGnn
from irgraph.models.mvgnn.samples import FEATURE_VERSION, STATEMENTS_PER_NODE, Sample
from irgraph.models.mvgnn.walks import WALKS
from irgraph.models.weights import PROVENANCE_KEY, VERSION_KEY


def to_onnx(network: MvGnn, provenance: Mapping[str, object]) -> bytes:
    """Return a weights file for batches of any size. `provenance` goes into it as JSON."""
    example = _example()
    shapes = {name: {0: torch.export.Dim.DYNAMIC} for name in example}
    metadata = {VERSION_KEY: FEATURE_VERSION, PROVENANCE_KEY: json.dumps(dict(provenance))}
    return export_network(network, example, shapes, ["parallel", "patterns"], metadata)


def from_onnx(path: Path) -> MvGnn:
    """Return the network whose export is at `path`."""
    model = read_model(path, FEATURE_VERSION)
    names = [tensor.name for tensor in model.graph.initializer]
    views = [view for view in VIEWS if any(name.startswith(f"views.{view}.") for name in names)]
    network = MvGnn(views or VIEWS)
    load_parameters(network, model, path)
    return network.eval()


def _example() -> Sample:
    """Tracing needs shapes and types only."""
    nodes = (7, MOST_NODES)
    return {
        "mask": np.ones(nodes, np.bool_),
        "features": np.zeros((*nodes, FEATURES), np.float32),
        "statements": np.zeros((*nodes, STATEMENTS_PER_NODE), np.int64),
        "statement_shares": np.zeros((*nodes, STATEMENTS_PER_NODE), np.float32),
        "walks": np.zeros((*nodes, len(WALKS)), np.float32),
        "edges": np.zeros((*nodes, MOST_NODES), np.uint8),
    }
