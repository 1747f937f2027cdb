"""ConTraPh's input: a loop and its candidates as named arrays, for onnxruntime and for torch."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from irgraph.graphs import vocabulary
from irgraph.graphs.perfograph import EDGE_KINDS, PerfoGraph
from irgraph.models.contraph import tokens
from irgraph.models.weights import Batch, needs_torch
from irgraph.support.errors import IrgraphError
from irgraph.support.immutable import immutable

# Each task's feature version starts with this. Raise it whenever an array's meaning changes.
VERSION = f"2.{vocabulary.VERSION}.{tokens.VERSION}"
TEMPERATURE = 0.25  # divides cosine similarities, in the loss and in the scores

# `operand` is `data` reversed, so that a value also learns how it is used.
RELATIONS = (*EDGE_KINDS, "operand")
DEPTHS = 5
POSITIONS = 4
MOST_NODES = 400

Views = Literal["both", "graph", "text", "neither"]
DESIGN_KEY = "irgraph.design"


@immutable
class Design:
    """What a network is made of. Without the text view it still reads the candidates' clauses.

    With `shifted`, vectors are compared after their mean is taken away. `encoder` and `tokenizer`
    are the JSON descriptions of a Hugging Face encoder, if one stands in for ours.
    """

    loop_facts: int = 0
    plan_facts: int = 0
    views: Views = "both"
    shifted: bool = False
    encoder: str | None = None
    tokenizer: str | None = None


@immutable
class PlanView:
    """A candidate. Its clauses are words of `tokens.CLAUSE_WORDS`; facts run from 0 to 1."""

    clauses: str
    facts: tuple[float, ...] = ()


@immutable
class LoopView:
    graph: PerfoGraph
    text: str
    plans: tuple[PlanView, ...]
    facts: tuple[float, ...] = ()


Encoder = Callable[[LoopView], Batch]


def array_maker(design: Design) -> Encoder:
    """Return the function from a loop to its batch of one."""
    read: Encoder = _text_arrays
    if design.tokenizer:
        read = pair_reader(design.tokenizer, with_loop=design.views in ("both", "text"))
    return lambda loop: _graph_arrays(loop.graph) | _fact_arrays(loop) | read(loop)


def collate(parts: Sequence[Batch]) -> Batch:
    """Join G loops with N nodes, D digits and P candidates in all into the network's inputs.

    node_kind, node_token, node_depth, node_loop: [N]. digit_node, digit_symbol, digit_place: [D].
    For each relation R with E edges, R_edges: [3, E], the sources, targets and positions.
    loop_facts: [G, 1 + facts]. plan_loop: [P]. plan_facts: [P, 1 + facts].
    For our encoder, text_token and text_role: [G, T], and plan_clauses: [P, MOST_CLAUSE_WORDS].
    For another, pair_token and pair_weight: [P, T]. Zeros pad a row of tokens.
    """
    firsts = np.cumsum([0, *(len(part["node_kind"]) for part in parts[:-1])])
    batch = {}
    for name in parts[0]:
        arrays = [part[name] for part in parts]
        if name.endswith("_edges"):
            arrays = [
                one + np.array([[at], [at], [0]]) for one, at in zip(arrays, firsts, strict=True)
            ]
        elif name == "digit_node":
            arrays = [one + at for one, at in zip(arrays, firsts, strict=True)]
        elif name.endswith("_loop"):
            arrays = [one + number for number, one in enumerate(arrays)]
        elif name.startswith(("text_", "pair_")):
            longest = max(2, *(one.shape[1] for one in arrays))
            arrays = [np.pad(one, ((0, 0), (0, longest - one.shape[1]))) for one in arrays]
        batch[name] = np.concatenate(arrays, axis=int(name.endswith("_edges")))
    return batch


def _graph_arrays(graph: PerfoGraph) -> Batch:
    """Only the first MOST_NODES nodes are kept."""
    nodes = min(len(graph.node_kind), MOST_NODES)
    digits = graph.digit_node < nodes
    edges = np.vstack([graph.edge_index, graph.edge_position.clip(max=POSITIONS - 1)])
    kept = (graph.edge_index < nodes).all(axis=0)
    relations = {
        f"{name}_edges": edges[:, kept & (graph.edge_kind == kind)]
        for kind, name in enumerate(EDGE_KINDS)
    }
    return {
        "node_kind": graph.node_kind[:nodes],
        "node_token": graph.node_token[:nodes],
        "node_depth": graph.node_depth[:nodes].clip(max=DEPTHS - 1),
        "node_loop": np.zeros(nodes, np.int64),
        "digit_node": graph.digit_node[digits],
        "digit_symbol": graph.digit_symbol[digits],
        "digit_place": graph.digit_place[digits],
        **relations,
        "operand_edges": relations["data_edges"][[1, 0, 2]],
    }


def _fact_arrays(loop: LoopView) -> Batch:
    """The constant in front keeps a task with no facts from having empty arrays."""
    return {
        "loop_facts": np.array([(1, *loop.facts)], np.float32),
        "plan_loop": np.zeros(len(loop.plans), np.int64),
        "plan_facts": np.array([(1, *plan.facts) for plan in loop.plans], np.float32),
    }


def _text_arrays(loop: LoopView) -> Batch:
    words, roles = tokens.loop_tokens(loop.text)
    clauses = [tokens.clause_tokens(plan.clauses) for plan in loop.plans]
    return {
        "text_token": words[None],
        "text_role": roles[None],
        "plan_clauses": np.array(clauses, np.int64),
    }


def read_design(weights: Path, metadata: Mapping[str, str]) -> Design:
    try:
        return Design(**json.loads(metadata[DESIGN_KEY]))
    except (KeyError, ValueError, TypeError) as error:
        raise IrgraphError(f"{weights} holds another network than this irgraph's") from error


def pair_reader(description: str, *, with_loop: bool) -> Encoder:
    """Makes the input of a Hugging Face encoder: each candidate's clauses, and then the loop.

    `description` is the tokenizer's JSON. A clause's token weighs as much as all the others.
    """
    with needs_torch("a Hugging Face text encoder"):
        from tokenizers import Tokenizer
    tokenizer = Tokenizer.from_str(description)
    tokenizer.enable_truncation(tokens.MOST_TOKENS)
    tokenizer.enable_padding()

    def read(loop: LoopView) -> Batch:
        text = " ".join(tokens.lexemes(loop.text)[: tokens.MOST_TOKENS]) if with_loop else ";"
        pairs = tokenizer.encode_batch([(plan.clauses, text) for plan in loop.plans])
        is_clause = np.array([[part == 0 for part in pair.sequence_ids] for pair in pairs])
        is_other = np.array([pair.attention_mask for pair in pairs], bool) & ~is_clause
        weights = is_clause + is_other / is_other.sum(axis=1, keepdims=True)
        return {
            "pair_token": np.array([pair.ids for pair in pairs], np.int64),
            "pair_weight": weights.astype(np.float32),
        }

    return read
