"""Training and inference on a GPU. They need the `train` extra, but neither LLVM nor a build:

PYTHONPATH=python pytest tests/python/models/test_cuda.py
"""

# ruff: noqa: E402
import importlib.util
import sys
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

# The graph modules import the extension, but call it only to read IR.
if not importlib.util.find_spec("irgraph._native"):
    sys.modules["irgraph._native"] = SimpleNamespace(Module=None)

from irgraph.models.contraph.inference import load_model
from irgraph.models.contraph.views import VERSION
from irgraph.models.mvgnn import inference as mvgnn
from irgraph.models.mvgnn.coarsening import MOST_NODES
from irgraph.models.mvgnn.features import FEATURES, STATEMENT_WIDTH, STATEMENTS
from irgraph.models.mvgnn.network import VIEWS
from irgraph.models.mvgnn.samples import RELATIONS, STATEMENTS_PER_NODE, WALKS
from irgraph.training.contraph.examples import Emphasis, Recipe
from irgraph.training.contraph.fit import fit, train_weights
from irgraph.training.mvgnn.dataset import NO_PATTERN, Loops
from irgraph.training.mvgnn.train import fit as fit_mvgnn
from irgraph.training.process_group import joined

from tests.toy_loops import examples, picks

TOY = f"{VERSION}.toy1"
LOOPS = [[each] for each in examples(96)]
UNSEEN = [each.view for each in examples(60, seed=1)]
EMPHASIS = Emphasis(batch=0.2, regret=1.0, hiding=0.1)


@contextmanager
def linear_layers():
    """Collects the device and type of what they compute."""
    seen = set()

    def note(module, _, output):
        if isinstance(module, torch.nn.Linear):
            seen.add((output.device.type, output.dtype))

    with torch.nn.modules.module.register_module_forward_hook(note):
        yield seen


@pytest.fixture(autouse=True)
def default_precision():
    """One model's runner must not lean on a setting that another's left behind."""
    torch.backends.cudnn.allow_tf32 = True


@pytest.fixture(scope="module", params=[False, True], ids=["plain", "shifted"])
def weights(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("cuda") / "toy.onnx"
    train_weights(LOOPS, path, Recipe(epochs=50, shifted=request.param), EMPHASIS, TOY, {})
    return path


def test_training_takes_the_gpu_and_learns(weights):
    model = load_model(weights, TOY)
    assert model.provenance["device"] == "cuda"
    right = np.equal(picks(model.distances(UNSEEN)), [0, 1, 2] * 20)
    assert right.mean() > 0.8  # a guess gets a third


def test_torch_on_cuda_picks_as_onnx_does(weights):
    expected = load_model(weights, TOY).distances(UNSEEN)
    with linear_layers() as seen:
        found = load_model(weights, TOY, "torch").distances(UNSEEN)
    assert seen == {("cuda", torch.float32)}
    assert picks(found) == picks(expected)
    assert np.concatenate(found) == pytest.approx(np.concatenate(expected), abs=1e-4)


def test_training_mixes_precisions_and_keeps_full_weights():
    with joined("cuda") as team, linear_layers() as seen:
        network = fit(LOOPS, Recipe(epochs=1), EMPHASIS, team, lambda epoch, loss: None)
    assert seen == {("cuda", torch.bfloat16)}
    assert all(it.dtype == torch.float32 and it.isfinite().all() for it in network.parameters())


@pytest.mark.parametrize("devices", [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")], ids=str)
def test_a_run_resumes_on_either_device(tmp_path, devices):
    recipe, losses = Recipe(epochs=12, checkpoint=tmp_path / "run.pt"), {}

    def report(epoch, loss):
        assert epoch not in losses
        losses[epoch] = loss
        if epoch == 6:
            raise InterruptedError

    with joined(devices[0]) as team, pytest.raises(InterruptedError):
        fit(LOOPS, replace(recipe, device=devices[0]), EMPHASIS, team, report)
    with joined(devices[1]) as team:
        fit(LOOPS, replace(recipe, device=devices[1]), EMPHASIS, team, report)
    assert list(losses) == list(range(1, 13))
    assert losses[12] < losses[7] < losses[1]


def pegs(count, seed):
    """Random samples, in which the loop's first feature tells whether it is parallel."""
    random, nodes = np.random.default_rng(seed), (count, MOST_NODES)
    mask = np.arange(MOST_NODES) < random.integers(4, 24, size=(count, 1))
    present = mask[..., None]
    parallel = np.arange(count) % 2 == 0
    features = random.random((*nodes, FEATURES), np.float32) / 4
    features[..., 0] = parallel[:, None]
    joined = present & mask[:, None] & (random.random((*nodes, MOST_NODES)) < 0.15)
    arrays = {
        "mask": mask,
        "features": features * present,
        "statements": random.integers(STATEMENTS, size=(*nodes, STATEMENTS_PER_NODE)) * present,
        "statement_shares": np.float32(random.dirichlet([1] * STATEMENTS_PER_NODE, nodes))
        * present,
        "walks": np.float32(random.dirichlet([1] * len(WALKS), nodes)) * present,
        "edges": random.integers(2 ** len(RELATIONS), size=joined.shape, dtype=np.uint8) * joined,
    }
    pattern = np.where(parallel, 0, NO_PATTERN)
    return Loops(np.full(count, "toy"), parallel, pattern, np.ones(count, bool), parallel, arrays)


@pytest.mark.parametrize("path", [mvgnn.STATIC, mvgnn.PROFILED], ids=lambda path: path.stem)
def test_mv_gnn_on_cuda_predicts_as_onnx_does(path):
    batch = dict(pegs(64, seed=0).features)
    with linear_layers() as seen:
        found = mvgnn.load_runner("torch", path)(batch)
    assert seen == {("cuda", torch.float32)}
    for ours, expected in zip(found, mvgnn.load_runner("onnx", path)(batch), strict=True):
        assert ours == pytest.approx(expected, abs=1e-4)  # predictions keep three decimals


def test_mv_gnn_learns_on_cuda():
    table, unseen = torch.zeros(STATEMENTS, STATEMENT_WIDTH), pegs(32, seed=2)
    with linear_layers() as seen:
        network = fit_mvgnn(
            *(pegs(128, seed=0), pegs(32, seed=1), VIEWS, table),
            seed=1,
            epochs=20,
            device="cuda",
            report=lambda loss: None,
        )
    assert "cuda" in {device for device, _ in seen}
    parallel, _ = network({name: torch.from_numpy(it) for name, it in unseen.features.items()})
    assert (parallel > 0.5).tolist() == unseen.parallel.tolist()
