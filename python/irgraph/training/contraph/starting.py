"""Builds the network that training starts from: random, or from other weights or an encoder."""

import json
from dataclasses import replace
from pathlib import Path

import torch

from irgraph.models import weights
from irgraph.models.contraph import views
from irgraph.models.contraph.network import Embedder
from irgraph.models.contraph.views import Design, LoopView, read_design
from irgraph.models.export import read_model
from irgraph.models.hub import load_pretrained
from irgraph.support.errors import IrgraphError
from irgraph.training.contraph.examples import Recipe


def first_network(recipe: Recipe, sample: LoopView, hiding: float) -> Embedder:
    torch.manual_seed(recipe.seed)
    design = Design(len(sample.facts), len(sample.plans[0].facts), recipe.views, recipe.shifted)
    if recipe.encoder:
        network = _with_encoder(recipe.encoder, design, hiding)
    else:
        network = Embedder(design, hiding)
    if recipe.start:
        _take_shared_parameters(network, recipe.start)
    return network


def _with_encoder(name: str, design: Design, hiding: float) -> Embedder:
    try:
        tokenizer, model = load_pretrained(name, "AutoModel", "--text-encoder")
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise IrgraphError(f"cannot load the text encoder {name}: {cause}") from error
    if model.config.is_encoder_decoder or not hasattr(tokenizer, "backend_tokenizer"):
        raise IrgraphError(f"{name} is not a plain encoder with a fast tokenizer")
    described = replace(
        design,
        encoder=model.config.to_json_string(use_diff=True),
        tokenizer=tokenizer.backend_tokenizer.to_str(),
    )
    network = Embedder(described, hiding)
    network.text.get_submodule("model").load_state_dict(model.state_dict(), strict=False)
    return network


def _take_shared_parameters(network: Embedder, path: Path) -> None:
    """Any task's weights will do. Layers that read another task's facts start afresh."""
    metadata, state = read_model(path, "embedder.")
    found = metadata.get(weights.VERSION_KEY, "")
    if not found.startswith(f"{views.VERSION}."):
        raise IrgraphError(
            f"{path} was trained on feature version {found}, but training starts only from"
            f" versions {views.VERSION}.*"
        )
    own = network.state_dict()
    theirs, ours = read_design(path, metadata), network.design
    if theirs.tokenizer != ours.tokenizer or _layout(theirs) != _layout(ours):
        # Another encoder's layers may have the same names and shapes.
        own = {name: own[name] for name in own if not name.startswith(("text.", "from_text."))}
    shared = {name: it for name, it in state.items() if name in own and it.shape == own[name].shape}
    network.load_state_dict(shared, strict=False)


def _layout(design: Design) -> object:
    """The encoder's description, without the release of the library that wrote it."""
    return design.encoder and json.loads(design.encoder) | {"transformers_version": None}
