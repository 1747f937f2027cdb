"""Data, curriculum, training and scores of the source-level models, on the tiny preset."""

import json
import socket
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from irgraph.models.transformer.export import to_onnx
from irgraph.models.transformer.inference import Cache, load
from irgraph.models.transformer.network import Network
from irgraph.models.transformer.shape import Task
from irgraph.models.transformer.vocabulary import Stage
from irgraph.support.errors import IrgraphError
from irgraph.tools.suggest.answering import directives
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.mpi.needs import Call
from irgraph.tools.suggest.openmp.clauses import clauses_of
from irgraph.tools.suggest.suggestion import Framework
from irgraph.tools.suggest.writing import Answer, log_softmax
from irgraph.training.process_group import joined
from irgraph.training.source.corpus import Corpus, learn
from irgraph.training.source.curriculum import lessons, tiers
from irgraph.training.source.dataset import DataSet, Example, read_examples, write_examples
from irgraph.training.source.fit import Recipe, fit
from irgraph.training.source.presets import PRESETS
from irgraph.training.source.scoring import clauses, mpi
from irgraph.training.source.scoring import directives as hpcl
from irgraph.training.source.tables import Program
from irgraph.training.source.trees import Originals, Unit

LOOP = b"""\
void f(int n, double *a) {
  a[0] = 1;
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] = i * a[i] + n;
}
"""
CALLS = b"""\
int main() {
  MPI_Init(NULL, NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  puts("hello");
  MPI_Finalize();
}
"""
VOCABULARY = learn(map(Document, (LOOP, CALLS)), 1024)


def collected(*texts, unlike=()):
    corpus = Corpus(VOCABULARY, Originals(map(Document, unlike)), 3, 256)
    for text in texts:
        corpus.add(Unit(Path("a.c"), text, cxx=False))
    return corpus.examples


def trained(task, epochs, report=lambda *_: None, **more):
    data = DataSet(VOCABULARY, collected(LOOP, CALLS)[task], {})
    with joined("cpu") as team:
        return fit(data, Recipe(task, "tiny", epochs=epochs), team, report, **more)


def test_the_exported_model_writes_the_directives_that_it_learnt(tmp_path):
    path = tmp_path / "w.onnx"
    path.write_bytes(to_onnx(trained(Task.DIRECTIVES, 250), Task.DIRECTIVES, VOCABULARY, {}))
    for text, lines in ((LOOP, [3]), (CALLS, [2, 2, 3])):
        taken = [it for it in text.splitlines(True) if b"MPI_" in it or b"pragma" in it]
        rest = b"".join(it for it in text.splitlines(True) if it not in taken)
        found = list(directives(Task.DIRECTIVES, Document(rest, cxx=False), path))
        assert [it.directive for it in found] == [it.strip() for it in taken]
        assert [it.line for it in found] == lines
    with pytest.raises(IrgraphError, match="another task"):
        load(Task.MPI, path)


def test_onnx_with_its_cache_gives_torchs_loss(tmp_path):
    network, ids = trained(Task.LANGUAGE, 3), np.arange(400, 420)
    (path := tmp_path / "w.onnx").write_bytes(to_onnx(network, Task.LANGUAGE, VOCABULARY, {}))
    batch = {"ids": ids[:-1], "positions": np.arange(19), "targets": ids[1:]}
    expected = network({name: torch.tensor(row)[None] for name, row in batch.items()}).item()
    model = load(Task.LANGUAGE, path)
    cache = Cache(model.shape, 32)
    parts = [
        model.run(cache, cache.inputs(ids[part], part, wanted=len(part))).logits
        for part in np.split(np.arange(19), [10, 11])
    ]
    chances = log_softmax(np.concatenate(parts))[np.arange(19), ids[1:]]
    assert -chances.mean() == pytest.approx(expected, abs=1e-4)


def test_a_stopped_run_goes_on_to_the_same_weights(tmp_path):
    def stop(epoch, _):
        if epoch == 2:  # it is saved by now
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(Task.MPI, 4, stop, checkpoint=tmp_path / "run.pt")
    seen = []
    resumed = trained(Task.MPI, 4, lambda n, _: seen.append(n), checkpoint=tmp_path / "run.pt")
    assert seen == [3, 4]
    torch.testing.assert_close(resumed.state_dict(), trained(Task.MPI, 4).state_dict())


def test_the_papers_preset_has_its_size():
    with torch.device("meta"):
        network = Network(PRESETS["paper"].shape, PRESETS["paper"].entries)
    assert round(sum(it.numel() for it in network.parameters()) / 1e9, 1) == 0.9


def test_a_copy_of_a_test_set_is_left_out_whatever_its_layout():
    loop = b"for (int i = 0; (i < n); i++)\n{\n a[i] = (i * a[i]) + n;\n}"
    assert len(collected(LOOP)[Task.CLAUSES]) == 1
    assert not collected(LOOP, unlike=[b"a[0] = 1;" + loop])[Task.CLAUSES]
    assert len(collected(LOOP, unlike=[CALLS])[Task.CLAUSES]) == 1


def test_a_data_set_is_stored_whole(tmp_path):
    examples, path = collected(LOOP, CALLS), tmp_path / "d.npz"
    write_examples(path, VOCABULARY, examples, {"seed": 3})
    for task in Task:
        assert repr(read_examples(path, task).examples) == repr(examples[task])
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(IrgraphError, match="is not a data set"):
        read_examples(path, Task.MPI)


SIZED = [Example(np.zeros(9), chosen=np.zeros(n), size=np.array([n, n])) for n in [1, 5, 10] * 20]


def test_the_curriculum_goes_through_tiers_within_stages_with_replay():
    assert tiers(SIZED)[:3].tolist() == [0, 1, 2]
    steps = list(lessons(SIZED, "hpcl", Stage.EVERYTHING, 200, 180, np.random.default_rng(1)))
    assert len(steps) == 200
    stages = [max(stage for _, stage in step) for step in steps]
    assert stages == sorted(stages) and set(stages) == set(Stage)
    last = [step for step, stage in zip(steps, stages, strict=True) if stage is Stage.EVERYTHING]
    hardest = [max(at % 3 for at, _ in step) for step in last]
    assert hardest == sorted(hardest) and set(hardest) == {0, 1, 2}
    asked = Counter(stage for step in last for _, stage in step)
    assert len(asked) == 4 and 0.8 < asked[Stage.EVERYTHING] / asked.total() < 0.9


@pytest.mark.parametrize(("name", "stages"), [("plain", 1), ("tiers", 1), ("stages", 4)])
def test_ablations_take_equal_steps(name, stages):
    steps = list(lessons(SIZED, name, Stage.EVERYTHING, 200, 180, np.random.default_rng(1)))
    assert len(steps) == 200
    assert len({stage for step in steps for _, stage in step}) == stages
    assert ({at % 3 for at, _ in steps[0]} == {0}) == (name == "tiers")


def test_clause_scores():
    truths = [b"private(a, b) reduction(+: s)", b"firstprivate(c)", b"", b"reduction(max: m)"]
    guesses = [b"private(a, x) reduction(+: s)", b"", b"", b"private(y) reduction(min: m)"]
    found = clauses.figures(*([clauses_of(it + b";") for it in side] for side in (truths, guesses)))
    assert list(found.values()) == [0.5, 1, 1 / 4, 1, 0.5]


def test_an_mpi_call_counts_once_and_within_a_line():
    program = Program(
        b"a;\n\nb;\nc;\nd;\n", b"a;\nMPI_Send(x,\n y);\n\nb;\nc;\nt = MPI_Wtime();\nd;\n"
    )
    truth = list(mpi.removed_calls(program))
    assert truth == [Call(3, b"MPI_Send"), Call(5, b"MPI_Wtime")]
    case = mpi.Case(Path("a.c"), program.full, Document(program.code), truth)
    guesses = [Call(1, b"MPI_Send"), Call(3, b"MPI_Send"), Call(3, b"MPI_Wtime")]
    assert mpi.figures([case], [guesses]) == {"precision": 1 / 3, "recall": 0.5, "F1": 0.4}


def test_the_five_metrics():
    wait, other = (Answer(1, Framework.TBB, (b"g", b".", it, b";"), 1) for it in (b"wait", b"run"))
    late = Answer(2, Framework.SYCL, wait.words, 1)
    found = hpcl.figures([([wait], [wait]), ([wait, late], [other])])
    assert 0 < found.pop("DIR") < hpcl.figures([([wait], [wait])])["DIR"]
    assert found == pytest.approx({"functions": 2, "EM": 0.5, "STF": 0.5, "IP": 5 / 6, "FW": 5 / 6})


def test_a_user_trains_on_a_tree_with_two_processes_and_scores_it(shell):
    shell.write("tree/a.c", LOOP)
    shell.write("tree/b.c", CALLS)
    tiny = ("--preset", "tiny")
    shell.run("irgraph", "corpus", "d.npz", "--model", "hpcl", "--sources", "tree", *tiny)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    done = shell.run(
        *("torchrun", "--nproc-per-node", "2", "--master-addr", "127.0.0.1", "--master-port", port),
        *("--no-python", "irgraph", "train", "--model", "monocoder", "d.npz", "-o", "lm.onnx"),
        *("--epochs", "2", "--device", "cpu", *tiny),
        GLOO_SOCKET_IFNAME="lo",
    )
    assert done.stdout.count("wrote lm.onnx") == 1
    train = ("irgraph", "train", "--model", "hpcl", "d.npz", "-o", "w.onnx", "--start", "lm.onnx")
    assert "another --preset" in shell.run(*train, status=1).stderr
    shell.run(*train, *tiny, "--epochs", "2")
    scoring = ("--model", "hpcl", "--weights", "w.onnx", "--neighbours", "d.npz", "--json")
    tables = json.loads(shell.run("irgraph", "eval", "tree", *scoring).stdout)["tables"]
    exact = {it["title"]: it["rows"]["all"]["EM"] for it in tables}
    assert exact == {"model": 0, "majority class": 0.5, "nearest neighbour": 1}
