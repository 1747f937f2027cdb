"""ConTraPh's network and its training. Expected values come from plain arithmetic."""

import math
import signal
import socket
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch_geometric")

import onnx
import torch
from irgraph.graphs.vocabulary import token_index
from irgraph.models.contraph import tokens
from irgraph.models.contraph.inference import Model, load_model, scores
from irgraph.models.contraph.network import (
    SHARED_WIDTH,
    Embedder,
    Ranker,
    batch_loss,
    candidate_loss,
    expected_regret,
    from_onnx,
    mean_shifted,
)
from irgraph.models.contraph.text_view import OwnEncoder
from irgraph.models.contraph.views import VERSION, Design, PlanView, array_maker, collate
from irgraph.models.export import seal
from irgraph.models.mvgnn.inference import STATIC
from irgraph.models.tensors import as_tensors
from irgraph.models.weights import VERSION_KEY
from irgraph.support.errors import IrgraphError
from irgraph.training.contraph.examples import Emphasis, Recipe
from irgraph.training.contraph.fit import first_network, fit, train_weights
from irgraph.training.devices.kernels import FEATURE_VERSION as DEVICES_VERSION
from irgraph.training.process_group import ProcessGroup, prepare_device

from tests.toy_loops import examples, graph, picks

TOY = f"{VERSION}.toy1"
ENCODER = "google/bert_uncased_L-2_H-128_A-2"
LOOPS = [[each] for each in examples(24)]
SAMPLE = LOOPS[0][0].view
UNSEEN = [each.view for each in examples(12, seed=1)]
SEEN, RIGHT = [each.view for (each,) in LOOPS], [0, 1, 2] * 8
EMPHASIS = Emphasis(batch=0.2, regret=1.0, hiding=0.1)
TABLE = "benchmark,transfer,wgsize,runtime_cpu,runtime_gpu,src\n" + "".join(
    f"{name},64,64,1,8,kernel void k(global float *a) {{ a[0] {operator}= a[1]; }}\n"
    for name, operator in (("fmul", "*"), ("fdiv", "/"), ("fsub", "-"))
)


def trained(recipe, loops=LOOPS, emphasis=EMPHASIS, report=lambda epoch, loss: None):
    return fit(loops, recipe, emphasis, ProcessGroup(torch.device(prepare_device("cpu"))), report)


def in_torch(embedder):
    ranker = Ranker(embedder).eval()
    return Model(embedder.design, {}, lambda batch: [ranker(as_tensors(batch))])


def assert_close(found, expected, tolerance=1e-5):
    assert [len(each) for each in found] == [len(each) for each in expected]
    assert np.concatenate(found) == pytest.approx(np.concatenate(expected), abs=tolerance)


def same(one, other):
    return all(map(torch.equal, one.state_dict().values(), other.state_dict().values()))


def unit(vector):
    return [each / math.hypot(*vector) for each in vector]


def papers_loss(graphs, texts):
    """Section 2.3.2, term by term."""

    def similarity(one, other):
        return math.exp(sum(a * b for a, b in zip(one, other, strict=True)) / 0.25)

    out = [*texts, *graphs]
    positives = list(map(similarity, texts, graphs)) * 2
    return -sum(
        math.log(positives[i] / sum(similarity(one, out[j]) for j in range(len(out)) if j != i))
        for i, one in enumerate(out)
    ) / len(out)


GRAPHS = [unit(each) for each in ((1, 2, 2), (3, 0, 4), (2, -1, 0))]
TEXTS = [unit(each) for each in ((2, 2, 1), (0, 1, 1), (4, -4, 2))]


def test_the_batch_loss_is_the_papers():
    # Each vector meets its partner at cosine 1 and two others at cosine 0.
    assert batch_loss(torch.eye(2), torch.eye(2)).item() == pytest.approx(0.0359763, abs=1e-6)
    found = batch_loss(torch.tensor(GRAPHS), torch.tensor(TEXTS)).item()
    assert found == pytest.approx(papers_loss(GRAPHS, TEXTS))


def test_the_shifted_loss_compares_directions_from_the_centre():
    centre = [sum(column) / 6 for column in zip(*GRAPHS, *TEXTS, strict=True)]
    expected = papers_loss(
        *(
            [unit([a - b for a, b in zip(each, centre, strict=True)]) for each in view]
            for view in (GRAPHS, TEXTS)
        )
    )
    shifted = [mean_shifted(torch.tensor(view), torch.tensor(centre)) for view in (GRAPHS, TEXTS)]
    assert batch_loss(*shifted).item() == pytest.approx(expected)
    assert abs(expected - papers_loss(GRAPHS, TEXTS)) > 0.05


E = math.e


@pytest.mark.parametrize(
    ("cost", "loss", "regret"),
    [
        ((0, 1, 1), -math.log(E**2 / (E**2 + E + 1 / E)), (E + 1 / E) / (E**2 + E + 1 / E)),
        ((5, 3, math.nan), math.log(1 + 2 * E), 2 * E / (E + 1)),
        (
            (0, 0, 1),
            (math.log(1 + E**-3) + math.log(1 + E**-2)) / 2,
            1 / E / (E**2 + E + 1 / E),
        ),
        ((2, 2, 2), 0, 0),
    ],
    ids=["InfoNCE", "padding and a dearer mistake", "two positives", "a tie"],
)
def test_the_losses_over_candidates(cost, loss, regret):
    # At temperature 0.25 the logits are 2, 1 and -1. The second loop has no choice.
    similarity = torch.tensor([[0.5, 0.25, -0.25]] * 2, requires_grad=True)
    costs = torch.tensor([cost, (0, math.nan, math.nan)])
    found = [candidate_loss(similarity, costs), expected_regret(similarity, costs)]
    assert [each.item() for each in found] == pytest.approx([loss / 2, regret / 2], abs=1e-6)
    sum(found).backward()
    assert similarity.grad.isfinite().all()
    assert not similarity.grad[costs.isnan()].any()


class Fixed(torch.nn.Module):
    """A projection that gives these points of a plane."""

    def __init__(self, *points):
        super().__init__()
        self.points = torch.nn.functional.pad(torch.tensor(points), (0, SHARED_WIDTH - 2))

    def forward(self, _):
        return self.points


def placed(*, shifted):
    embedder = Embedder(Design(2, 1, "neither", shifted))
    embedder.loop_projection = Fixed((5.0, 0.0))
    embedder.plan_projection = Fixed((-2.0, 0.0), (3.0, 4.0), (0.0, 0.1))
    return embedder


def test_candidates_rank_by_their_distance_on_the_unit_sphere():
    [distances] = in_torch(placed(shifted=False)).distances([SAMPLE])
    assert distances == pytest.approx((2, math.sqrt(0.4**2 + 0.8**2), math.sqrt(2)))
    odds = [math.exp(cosine / 0.25) for cosine in (-1, 0.6, 0)]
    assert scores(distances) == pytest.approx([each / sum(odds) for each in odds], rel=1e-5)


def test_a_shifted_network_measures_from_its_running_centre():
    embedder = placed(shifted=True)
    embedder.train()(as_tensors(collate([array_maker(embedder.design)(SAMPLE)])))
    # A twentieth of the way to the middle between the loop and the candidates' mean.
    assert embedder.centre[:2].tolist() == pytest.approx([(1 - 0.4 / 3) / 40, 0.6 / 40])
    embedder.centre[:2] = torch.tensor([0.6, 0])
    expected = (2, math.sqrt(2), math.dist((1, 0), unit((-0.6, 1))))
    assert in_torch(embedder).distances([SAMPLE]) == [pytest.approx(expected)]


@pytest.mark.parametrize("statements", [1, 20])
def test_a_clause_word_weighs_as_much_as_the_whole_loop(statements):
    """Every token is made to stand for 1 in the first channel."""
    encoder = OwnEncoder(with_loop=True).requires_grad_(False)
    encoder.norm.weight.zero_()
    encoder.norm.bias.fill_(1)
    encoder.clause.weight.zero_()
    plans = (PlanView(""), PlanView("parallel"), PlanView("parallel simd collapse(2)"))
    loop = replace(SAMPLE, text="a[i] = 0;" * statements, plans=plans)
    found = encoder(as_tensors(collate([array_maker(Design())(loop)])), torch.ones(1, 1))
    assert found[:, 0].tolist() == pytest.approx([1, 2, 4])


PLAIN = "for (i = 0; i < n; i++) {\n sum += a[i];\n}"


@pytest.mark.parametrize(
    "text",
    [
        "for (i = 0; i < n; i++) { // parallel\n sum /* a\nreduction */ += a[i];\n}",
        "#pragma omp parallel for \\\r\n  reduction(+: sum)\n" + PLAIN,
        "/* fast */ #pragma omp simd /* and\nsafe */\n" + PLAIN,
        "#pragma omp simd // as in src/*.c\n" + PLAIN + "/* done */",
        '_Pragma("omp parallel for reduction(+: sum)") ' + PLAIN,
        "for(row=0;row<N_ROWS;row++){reduction+=größe[row];}",
    ],
)
def test_comments_pragmas_and_names_do_not_reach_the_text_view(text):
    assert np.array_equal(tokens.loop_tokens(text), tokens.loop_tokens(PLAIN))


@pytest.mark.parametrize("change", [("+=", "="), ("a[i]", "a[n]"), ("{", '{ f("// #");')])
def test_the_code_does_reach_the_text_view(change):
    other = tokens.loop_tokens(PLAIN.replace(*change))
    assert not np.array_equal(other, tokens.loop_tokens(PLAIN))
    assert tokens.TOKENS[other[0, -1]] == "}"


@pytest.mark.parametrize(
    ("views", "seen"),
    [("both", {"graph", "text"}), ("graph", {"graph"}), ("text", {"text"}), ("neither", set())],
)
def test_a_network_sees_only_its_views(views, seen):
    model = in_torch(first_network(Recipe(views=views), SAMPLE, 0))
    changed = {name: getattr(UNSEEN[1], name) for name in ("graph", "text")}
    assert seen == {
        name
        for name, value in changed.items()
        if model.distances([replace(SAMPLE, **{name: value})]) != model.distances([SAMPLE])
    }


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("contraph") / "toy.onnx"
    recipe = Recipe(epochs=60, shifted=True, device="cpu")
    train_weights(LOOPS, path, recipe, EMPHASIS, TOY, {"task": "toy"})
    return path


def odd_loops():
    """The least that a loop can be, and one that is cut short."""
    random = np.random.default_rng(0)
    return [
        replace(SAMPLE, graph=graph("fadd", 1, random), text="", plans=SAMPLE.plans[:1]),
        replace(SAMPLE, graph=graph("fadd", 500, random), text=PLAIN * 40),
    ]


def test_training_learns_the_task(weights):
    model = load_model(weights, TOY)
    assert picks(model.distances(SEEN)) == RIGHT
    assert model.design == Design(2, 1, "both", shifted=True)
    assert (model.provenance["task"], model.provenance["epochs"]) == ("toy", 60)


def test_onnx_equals_torch(weights):
    loops = [*UNSEEN, *odd_loops()]
    assert_close(*(load_model(weights, TOY, how).distances(loops) for how in ("onnx", "torch")))


@pytest.mark.parametrize("inference", ["onnx", "torch"])
def test_a_loops_result_does_not_depend_on_its_batch(weights, inference):
    model, loops = load_model(weights, TOY, inference), [*odd_loops(), *UNSEEN[:4]]
    alone = [model.distances([loop])[0] for loop in loops]
    assert_close(model.distances(loops * 9), alone * 9)  # more than one batch holds


def with_metadata(weights, path, **changes):
    model = onnx.load(weights)
    metadata = {entry.key: entry.value for entry in model.metadata_props if entry.key != "sha256"}
    onnx.helper.set_model_props(model, metadata | changes)
    path.write_bytes(seal(model))
    return path


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize(
    "use",
    [
        lambda path: load_model(path, TOY),
        lambda path: from_onnx(path, TOY),
        lambda path: first_network(Recipe(start=path), SAMPLE, 0),
    ],
    ids=["onnx", "torch", "start"],
)
def test_unfit_weights_are_refused(weights, tmp_path, use):
    path = tmp_path / "w.onnx"
    with pytest.raises(IrgraphError, match="cannot read the weights"):
        use(path)
    for data in (flipped(weights.read_bytes()), weights.read_bytes()[:-1000], b""):
        path.write_bytes(data)
        with pytest.raises(IrgraphError, match="is damaged"):
            use(path)
    with pytest.raises(IrgraphError, match=r"feature version 0\.1\.1\.toy1"):
        use(with_metadata(weights, path, **{VERSION_KEY: "0.1.1.toy1"}))
    with pytest.raises(IrgraphError, match="holds another network"):
        use(with_metadata(weights, path, **{"irgraph.design": '{"heads": 4}'}))
    with pytest.raises(IrgraphError, match="mvgnn"):
        use(STATIC)


def test_another_tasks_weights_are_refused(weights):
    with pytest.raises(IrgraphError, match=r"toy.*devices"):
        load_model(weights, DEVICES_VERSION)


def test_training_starts_from_another_tasks_weights(weights):
    sample = replace(SAMPLE, facts=(0.0,) * 5)
    started = first_network(Recipe(start=weights), sample, 0).state_dict()
    theirs = from_onnx(weights, TOY).embedder.state_dict()
    fresh = [name for name in started if not torch.equal(started[name], theirs[name])]
    assert fresh == ["from_loop_facts.weight"]
    losses = []
    for start in (weights, None):
        recipe = Recipe(epochs=1, shifted=True, start=start)
        trained(recipe, report=lambda epoch, loss: losses.append(loss))
    assert losses[0] < losses[1] / 2


KILLED = """
import os, pathlib, signal, torch
from irgraph.training.contraph.examples import Emphasis, Recipe
from irgraph.training.contraph.fit import fit
from irgraph.training.process_group import joined
from tests.toy_loops import examples

def report(epoch, loss):
    if epoch == 2:
        os.kill(os.getpid(), signal.SIGKILL)

recipe = Recipe(epochs=4, shifted=True, checkpoint=pathlib.Path("run.pt"))
with joined("cpu") as team:
    fit([*zip(examples(70), examples(70, 1))], recipe, Emphasis(hiding=0.1), team, report)
"""


def test_a_killed_run_resumes_to_the_same_weights(shell):
    here = str(Path(__file__).parents[3])
    shell.run(sys.executable, "-c", KILLED, status=-signal.SIGKILL, PYTHONPATH=here)
    loops, emphasis = [*zip(examples(70), examples(70, 1), strict=True)], Emphasis(hiding=0.1)
    recipe, epochs = Recipe(epochs=4, shifted=True), []
    resumed = trained(
        replace(recipe, checkpoint=shell.folder / "run.pt"),
        loops,
        emphasis,
        lambda epoch, loss: epochs.append(epoch),
    )
    assert epochs == [3, 4]
    assert same(resumed, trained(recipe, loops, emphasis))
    assert not same(resumed, trained(replace(recipe, seed=2), loops, emphasis))


def test_a_foreign_checkpoint_is_refused_and_kept(weights, tmp_path):
    path, start = tmp_path / "run.pt", tmp_path / "start.onnx"
    start.write_bytes(weights.read_bytes())
    recipe = Recipe(epochs=1, checkpoint=path, start=start)
    trained(recipe)
    saved = path.read_bytes()

    def refused(message, *arguments):
        before = path.read_bytes()
        with pytest.raises(IrgraphError, match=message):
            trained(*arguments)
        assert path.read_bytes() == before

    refused("other data or settings", recipe, LOOPS[1:])
    refused("other data or settings", replace(recipe, seed=2))
    refused("other data or settings", recipe, LOOPS, Emphasis())
    with_metadata(weights, start, note="other weights by the same name")
    refused("other data or settings", recipe)
    path.write_bytes(flipped(saved))
    refused("is damaged", recipe)
    for data in (saved[:-1000], TABLE.encode(), b""):
        path.write_bytes(data)
        refused("not a checkpoint", recipe)
    for content in ({"weight": torch.ones(2)}, [1], Path("an object")):
        torch.save(content, path)
        refused("not a checkpoint", recipe)
    torch.save({"version": 0}, path)
    refused("has version 0", recipe)


def test_two_processes_train_one_network(shell):
    shell.write("t.csv", TABLE)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    done = shell.run(
        *("torchrun", "--nproc-per-node", "2", "--master-addr", "127.0.0.1", "--master-port", port),
        *("--no-python", "irgraph", "train", "--model", "devices", "t.csv", "-o", "w.onnx"),
        *("--epochs", "1", "--device", "cpu", "--views", "graph", "--hold-out", "fsub"),
        *("--checkpoint", "run.pt"),
        GLOO_SOCKET_IFNAME="lo",
    )
    assert done.stdout.count("wrote w.onnx") == 1
    path = shell.folder / "w.onnx"
    assert load_model(path, DEVICES_VERSION).provenance["processes"] == 2
    # In the one step, each process met one kernel. The writer must have learnt from both.
    sample = replace(SAMPLE, plans=(PlanView("cpu"),))
    before = first_network(Recipe(views="graph"), sample, 0).graph.embedding.token.weight
    after = from_onnx(path, DEVICES_VERSION).embedder.graph.embedding.token.weight
    moved = (after - before).abs().amax(dim=1) > 1e-3
    assert [bool(moved[token_index(it)]) for it in ("fmul", "fdiv", "fsub")] == [True, True, False]


def test_cuda_without_a_card_is_a_clear_error(shell):
    shell.write("t.csv", TABLE)
    command = ("irgraph", "train", "--model", "devices", "t.csv", "-o", "w.onnx")
    done = shell.run(*command, "--device", "cuda", status=1, CUDA_VISIBLE_DEVICES="")
    assert (
        done.stderr == "irgraph: error: --device cuda was given, but torch finds no CUDA device\n"
    )


@pytest.fixture(scope="module")
def bert():
    transformers = pytest.importorskip("transformers")
    try:
        return transformers.AutoModel.from_pretrained(ENCODER)
    except OSError:
        pytest.skip(f"cannot download {ENCODER}")


@pytest.fixture(scope="module")
def bert_weights(bert, tmp_path_factory):
    path = tmp_path_factory.mktemp("bert") / "toy.onnx"
    recipe = Recipe(epochs=15, views="text", encoder=ENCODER, device="cpu")
    # Every loop wants a reduction, and only the encoder can tell the candidates apart.
    train_weights(LOOPS[1:9:3], path, recipe, Emphasis(batch=0), TOY, {})
    return path


def test_a_hugging_face_encoder_trains_exports_and_runs(bert, bert_weights):
    exported, loops = load_model(bert_weights, TOY), [*UNSEEN, *odd_loops()]
    found = exported.distances(loops)
    assert min(scores(each)[1] for each in found[: len(UNSEEN)]) > 0.7
    assert_close(found, load_model(bert_weights, TOY, "torch").distances(loops), 1e-4)
    assert_close(found, [exported.distances([loop])[0] for loop in loops], 1e-4)
    tuned = from_onnx(bert_weights, TOY).embedder.text.model
    name = "encoder.layer.0.output.dense.weight"
    assert 0 < (tuned.get_parameter(name) - bert.get_parameter(name)).abs().max() < 0.01


def test_a_hugging_face_encoder_weighs_clause_tokens_more(bert_weights):
    read = array_maker(load_model(bert_weights, TOY).design)
    plans = (PlanView("parallel private"), PlanView("none"))
    found = read(replace(SAMPLE, text="#pragma omp simd\nx = y; // fast", plans=plans))
    rest = 1 / 7  # [CLS] clauses [SEP] x = y ; [SEP]
    expected = [[rest, 1, 1, *[rest] * 6], [rest, 1, *[rest] * 6, 0]]
    assert found["pair_weight"] == pytest.approx(np.array(expected))


def test_only_the_same_encoder_starts_from_tuned_layers(bert, bert_weights, tmp_path):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
    tokenizer.add_special_tokens({"additional_special_tokens": ["[unused1]"]})
    tokenizer.save_pretrained(tmp_path)
    bert.save_pretrained(tmp_path)
    tuned = from_onnx(bert_weights, TOY).embedder.text
    own, twin = (
        first_network(Recipe(encoder=name, start=bert_weights), SAMPLE, 0).text
        for name in (ENCODER, str(tmp_path))
    )
    assert same(own, tuned)
    assert same(twin.model.encoder, bert.encoder)


def test_a_folder_without_an_encoder_is_a_clear_error(tmp_path):
    pytest.importorskip("transformers")
    with pytest.raises(IrgraphError, match="cannot load the text encoder"):
        first_network(Recipe(encoder=str(tmp_path)), SAMPLE, 0)
