"""Between a torch network and its ONNX file, whose initializers keep the parameters' names."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import onnx_ir
import onnxscript.optimizer
import torch

from irgraph.models import weights
from irgraph.models.tensors import as_tensors
from irgraph.support.errors import IrgraphError


def export_network(
    network: torch.nn.Module,
    example: weights.Batch,
    shapes: Mapping[str, Mapping[int, object]],
    outputs: Sequence[str],
    metadata: dict[str, str],
) -> bytes:
    """The weights file of any network that takes one `batch`. `shapes` has the sizes that vary."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            kwargs={"batch": as_tensors(example)},
            input_names=list(example),
            output_names=list(outputs),
            dynamic_shapes={"batch": shapes},
            optimize=False,
            verbose=False,
        )
    assert program is not None
    parameters = set(network.state_dict())

    def may_fold(node: onnx_ir.Node) -> bool | None:
        return False if any(value and value.name in parameters for value in node.inputs) else None

    onnxscript.optimizer.fold_constants(program.model, should_fold=may_fold)
    onnx_ir.passes.Sequential(
        onnx_ir.passes.common.RemoveUnusedNodesPass(),
        onnx_ir.passes.common.CommonSubexpressionEliminationPass(),
        onnx_ir.passes.common.ClearMetadataAndDocStringPass(),  # they hold the trainer's paths
    )(program.model)
    model = program.model_proto
    del model.graph.value_info[:]
    onnx.helper.set_model_props(model, metadata)
    return seal(model)


def seal(model: onnx.ModelProto) -> bytes:
    """Serialise with the digest as the last metadata entry: protobuf merges joined messages."""
    trailer = onnx.ModelProto()
    trailer.metadata_props.add(key="sha256", value="0" * weights.DIGEST_LENGTH)
    body: bytes = (model.SerializeToString() + trailer.SerializeToString())[
        : -weights.DIGEST_LENGTH
    ]
    return body + weights.digest(body)


def read_model(path: Path, prefix: str = "") -> tuple[dict[str, str], dict[str, torch.Tensor]]:
    """The metadata, and the stored tensors by what their names have after `prefix`."""
    model = onnx.load_from_string(weights.read_weights(path))
    state = {
        each.name.removeprefix(prefix): torch.tensor(onnx.numpy_helper.to_array(each))
        for each in model.graph.initializer
        if each.name.startswith(prefix)
    }
    return {entry.key: entry.value for entry in model.metadata_props}, state


def load_parameters(network: torch.nn.Module, state: Mapping[str, object], path: Path) -> None:
    try:
        network.load_state_dict({name: state[name] for name in state.keys() & network.state_dict()})
    except RuntimeError as error:
        raise IrgraphError(f"{path} holds another network than this irgraph's") from error
