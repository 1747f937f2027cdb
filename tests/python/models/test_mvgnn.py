"""MV-GNN's samples, network and export."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from irgraph._native import Module
from irgraph.graphs.peg import loop_peg, module_peg
from irgraph.graphs.perfograph import loop_starts
from irgraph.legality.judging import emit_bitcode
from irgraph.models.export import seal
from irgraph.models.mvgnn import inference, network
from irgraph.models.mvgnn.coarsening import MOST_NODES
from irgraph.models.mvgnn.features import context_pairs, statement_ids
from irgraph.models.mvgnn.network import to_onnx
from irgraph.models.mvgnn.samples import RELATIONS, WALKS, collate, peg_sample, walk_distributions
from irgraph.models.tensors import as_tensors, torch_runner
from irgraph.models.weights import SHIPPED as RANKER
from irgraph.models.weights import VERSION_KEY
from irgraph.support.errors import IrgraphError
from irgraph.training.mvgnn.train import train_inst2vec
from irgraph.training.mvgnn.variants import SHIPPED, VARIANTS, weight_files
from torch_geometric.nn import SortAggregation

LOOPS = """\
double f(int n, double *a, double *b, int *index) {
  double sum = 0;
  for (int i = 0; i < n; i++) a[i] = b[i] * 2;
  for (int i = 1; i < n; i++) a[i] = a[i - 1] * 2;
  for (int i = 0; i < n; i++) sum += a[index[i]];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++)
      if (b[j] > 0) a[i] -= b[j] * a[j];
  return sum;
}
"""


def compiled(folder: Path, text: str) -> Module:
    (folder / "loops.c").write_text(text)
    return Module(emit_bitcode(folder / "loops.c", []))


def samples_of(module):
    return [peg_sample(loop_peg(module, *start)) for start in loop_starts(module)]


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("loops"), LOOPS)


@pytest.fixture(scope="module")
def batch(module):
    return collate(samples_of(module))


def test_names_and_layout_do_not_reach_a_sample(tmp_path, batch):
    renamed = "\n\n" + LOOPS.replace("sum", "total").replace("index", "where").replace("f(", "g(")
    for name, array in collate(samples_of(compiled(tmp_path, renamed))).items():
        assert np.array_equal(array, batch[name]), name


def test_one_dependence_in_a_long_body_survives_coarsening(tmp_path):
    def sample(last):
        body = "".join(f"m[{row}][i] = i;\n" for row in range(200))
        text = (
            f"double m[201][9]; void f(void) {{ for (int i = 1; i < 9; i++) {{\n{body}{last} }} }}"
        )
        module = compiled(tmp_path, text)
        peg = loop_peg(module, *loop_starts(module)[0])
        assert len(peg.nodes) > 200
        return peg_sample(peg)

    free, bound = sample("m[200][i] = m[200][i] / 2;"), sample("m[200][i] = m[200][i - 1] / 2;")
    assert bound["mask"].sum() == MOST_NODES
    assert 0 <= bound["features"].min() < bound["features"].max() <= 1
    blocking = 1 << RELATIONS.index("blocking")
    assert [np.count_nonzero(one["edges"] & blocking) for one in (free, bound)] == [0, 1]


def test_walks_are_anonymous():
    assert len(WALKS) == 52  # the Bell number
    pair_and_loner = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]], np.bool_)
    shares = walk_distributions(pair_and_loner)
    assert shares.max(axis=1).tolist() == [1, 1, 1]
    assert [WALKS[walk] for walk in shares.argmax(axis=1)] == [(0, 1, 0, 1, 0)] * 2 + [(0,) * 5]


def test_inst2vec_is_seeded_and_groups_statements_by_context(module):
    peg = module_peg(module)
    table = train_inst2vec(context_pairs(peg), seed=3)
    assert torch.equal(table, train_inst2vec(context_pairs(peg), seed=3))
    texts = [peg.texts[text] for text in peg.statements["text"]]
    vector = dict(zip(texts, table[statement_ids(peg)], strict=True))
    store, loaded = vector["store double %ID, %ID"], vector["load double %ID"]
    assert store @ loaded > store @ vector["icmp slt i32 %ID, %ID"]


def test_sort_pooling_is_torch_geometrics():
    nodes = torch.rand(2, MOST_NODES, 5, generator=torch.Generator().manual_seed(1)) * 2 - 1
    mask = torch.arange(MOST_NODES) < torch.tensor([[4], [20]])
    expected = SortAggregation(network.SORTED_NODES)(nodes[mask], mask.nonzero()[:, 0])
    assert torch.equal(network.sort_pool(nodes, mask).flatten(1), expected)


@pytest.mark.parametrize("views", [("node",), ("structure",), network.VIEWS])
def test_each_view_learns_alone(batch, views):
    torch.manual_seed(1)
    net, labels = network.MvGnn(views), torch.tensor([1.0, 0, 1, 1, 0])
    optimiser = torch.optim.Adam(net.parameters(), lr=0.01)
    for _ in range(40):
        optimiser.zero_grad()
        logits, _ = net.logits(as_tensors(batch))
        torch.nn.functional.binary_cross_entropy_with_logits(logits, labels).backward()
        optimiser.step()
    assert torch.equal(net.eval()(as_tensors(batch))[0].round(), labels)


def test_calibration_undoes_overconfidence():
    random = torch.Generator().manual_seed(1)
    logits, patterns = torch.randn(4000, generator=random), torch.randn(4000, 5, generator=random)
    labels = torch.bernoulli(logits.sigmoid(), generator=random)
    chosen = torch.multinomial(patterns.softmax(1), 1, generator=random)[:, 0]
    net = network.MvGnn()
    net.calibrate(4 * logits, labels, 2 * patterns, torch.where(labels > 0, chosen, -1))
    assert net.temperatures.tolist() == pytest.approx([4, 2], rel=0.15)


def test_an_export_agrees_with_its_network(tmp_path, batch):
    torch.manual_seed(1)
    net, path = network.MvGnn(("structure",)), tmp_path / "structure.onnx"
    net.temperatures[:] = 0.25
    path.write_bytes(to_onnx(net, {"seed": 1}))
    assert inference.read_provenance(path) == {"seed": 1}
    expected = torch_runner(net)(batch)
    for way in ("onnx", "torch"):
        for found, wanted in zip(inference.load_runner(way, path)(batch), expected, strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-5)


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.file)
def test_shipped_weights_run_alike_through_onnx_and_torch(batch, variant):
    weights = weight_files(SHIPPED)[variant]
    outputs = (inference.load_runner(way, weights)(batch) for way in ("onnx", "torch"))
    for through_onnx, through_torch in zip(*outputs, strict=True):
        np.testing.assert_allclose(through_onnx, through_torch, atol=1e-5)


@pytest.mark.parametrize("way", ["onnx", "torch"])
def test_other_weights_are_refused(tmp_path, way):
    old = onnx.load(inference.STATIC)
    onnx.helper.set_model_props(old, {VERSION_KEY: "mvgnn-0"})
    (tmp_path / "old.onnx").write_bytes(seal(old))
    (tmp_path / "cut.onnx").write_bytes(inference.STATIC.read_bytes()[:-100])
    for path, cause in [
        (tmp_path / "old.onnx", "feature version mvgnn-0"),
        (tmp_path / "cut.onnx", "damaged"),
        (RANKER, "feature version"),
    ]:
        with pytest.raises(IrgraphError, match=cause):
            inference.load_runner(way, path)
