"""The clause task: its labels, data set, scores, training, and the advice that users see."""

import json
from collections import Counter
from random import Random

import numpy as np
import pytest
from irgraph.models.clauses import CANDIDATES, NONE, SHIPPED, clause_view, set_name
from irgraph.models.contraph.views import Design, array_maker
from irgraph.support.errors import IrgraphError
from irgraph.training.clauses import dataset
from irgraph.training.clauses.directives import loop_directives
from irgraph.training.clauses.evaluation import evaluate_on, score
from irgraph.training.clauses.labelling import generated_samples, source_samples
from irgraph.training.clauses.restyle import hoisted, restyled
from irgraph.training.clauses.suite import read_cases
from irgraph.training.clauses.units import PIPELINES
from irgraph.training.mvgnn.generator.programs import Generated

from tests.conftest import PYTHON_PCC

MARKED = """\
double a[500], b[500], m[500][500];
double work(int n, double scale) {
  int i, j;
  double t, sum = 0, last = 0;
#pragma omp parallel for private(j) reduction(+ : sum)
  for (i = 0; i < 500; i++)
    for (j = 0; j < 500; j++) sum += m[i][j];
#pragma omp parallel for lastprivate(last)
  for (int k = 0; k < n; k++) { last = a[k]; b[k] = last + 1; }
#pragma omp parallel for
  for (int k = 0; k < n; k++) a[k] = scale * b[k];
  for (i = 1; i < n; i++) a[i] = a[i - 1] + b[i];
#pragma omp parallel private(t)
  {
#pragma omp for
    for (int k = 0; k < n; k++) { t = a[k]; b[k] = t * t; }
#pragma omp for
    for (int k = 0; k < n; k++) a[k] = 0;
  }
  return sum + last;
}
void clear(void) {
  for (int k = 0; k < 500; k++) b[k] = 1;
}
"""
COMPLETED = {
    6: "private reduction",
    9: "lastprivate",
    11: "firstprivate",
    12: "none",
    16: "private",
    18: "parallel",
}


def by_line(samples):
    return {int(each.place.rpartition(":")[2]): set_name(each.clauses) for each in samples}


def samples_of(shell, text, folder="ours", pipelines=()):
    source = shell.write(f"{folder}/work.c", text)
    return list(source_samples(source.parent, source, pipelines))


@pytest.mark.parametrize(
    ("directive", "expected"),
    [
        ("omp parallel for firstprivate(x)", "firstprivate"),
        ("omp parallel for \\\n reduction(+: h[0:4]) // private(y)", "reduction"),
        ("omp target teams distribute parallel for map(to: x) lastprivate(x)", "lastprivate"),
        ("omp parallel private(y)\n#pragma omp for", "parallel"),
        ("omp parallel reduction(+: h[:4])\n#pragma omp for", "reduction"),
        ("acc parallel firstprivate(x)\n#pragma acc loop gang private(i)", "private firstprivate"),
        ("acc loop seq", None),
        ("omp simd private(x)", None),
        ("omp parallel for\nx = 1;", None),
    ],
)
def test_directives_are_read(directive, expected):
    found = loop_directives(f"#pragma {directive}\nfor (i = 0; i < n; i++) h[i] += x;".encode())
    assert [set_name(each.clauses) for each in found.values()] == [expected] * bool(expected)


def test_sources_are_labelled_by_their_directives_or_else_by_the_analysis(shell):
    samples = samples_of(shell, MARKED, pipelines=PIPELINES)
    assert by_line(samples) == COMPLETED | {7: "private reduction", 23: "parallel"}
    assert Counter(each.origin for each in samples) == {"directive": 5, "analysis": 3}
    assert all(len(each.graphs) == 1 + len(PIPELINES) for each in samples)
    assert any(len({len(x.node_kind) for x in each.graphs}) > 1 for each in samples)


def test_a_directive_that_races_or_needs_a_lock_gives_no_label(shell):
    racing = "for (int i = 1; i < n; i++) a[i] = a[i - 1];"
    locked = "for (int i = 0; i < n; i++) {\n#pragma omp atomic\na[a[i] & 3]++; }"
    loops = "".join(f"#pragma omp parallel for\n{loop}\n" for loop in (racing, locked))
    assert not samples_of(shell, f"void f(int n, int *a) {{\n{loops}}}")


def test_no_pragma_reaches_the_model(shell):
    def inputs(outer, inner, folder):
        shell.write(f"{folder}/compile_flags.txt", "-fopenmp\n")
        text = f"""double m[99][99]; double f(void) {{ double s = 0; int j;\n{outer}
            for (int i = 0; i < 99; i++) {{\n{inner}
            for (j = 0; j < 99; j++) s += m[i][j]; }} return s; }}"""
        sample = samples_of(shell, text, folder)[0]
        return sample.text, array_maker(Design())(clause_view(sample.graphs[0], sample.text))

    outer = "#pragma omp parallel for private(j) reduction(+: s)"
    text, arrays = inputs(outer, '_Pragma("omp simd reduction(+: s)")', "marked")
    plain_text, plain = inputs("", "", "plain")
    assert text == plain_text
    assert all(np.array_equal(arrays[name], plain[name]) for name in plain)


def test_generated_loops_are_labelled_by_what_their_runs_show():
    source = """#include "support.h"
    double a[20], b[20];
    int main(int argc, char **argv) { int i0_k0; double s0_k0, s1_k0, s2_k0 = 0, c = argc;
      for (i0_k0 = 0; i0_k0 < 20; i0_k0++) a[i0_k0] = c;
      for (int i = 0; i < 20; i++) { s0_k0 = a[i]; b[i] = s0_k0; }
      for (int i = 0; i < 20; i++) { s1_k0 = b[i]; a[i] = s1_k0; }
      keep(s1_k0);
      for (int i = 0; i < 20; i++)
        s2_k0 += // update +
          a[i];
      for (int i = 0; i < 20; i++) { b[i] = s2_k0; s2_k0 = a[i]; }
    }"""
    samples = generated_samples(Generated(source, ("ours",), (1,)), ())
    expected = ["private firstprivate", "private", "lastprivate", "reduction", "none"]
    assert [set_name(each.clauses) for each in samples] == expected


def test_restyling_drops_only_spare_brackets():
    text = "for (i = 0; i < n; i++) { a[i] = ((b[i] * c) + (d - e) / (f * g) - (h + 1)); }"
    found = {restyled(text, Random(seed)).replace(" ", "") for seed in range(60)}
    body = "a[i]=b[i]*c+(d-e)/(f*g)-(h+1);"
    steps, bodies = ("i++", "++i", "i+=1"), (body, f"{{{body}}}")
    assert found == {f"for(i=0;i<n;{step}){each}" for step in steps for each in bodies}


def test_hoisting_drops_only_the_types_of_initialised_locals():
    rest = "static int u = 0 ; if ( t ) v = 1 ; else v = 2 ; }"
    text = "for ( size_t i = 0 ; i < n ; i ++ ) { const long int t = i ; "
    assert hoisted(text + rest) == "for ( i = 0 ; i < n ; i ++ ) { t = i ; " + rest


def test_scores_match_a_worked_example():
    private, both = frozenset({"private"}), frozenset({"private", "reduction"})
    found = score([private, both, both, NONE], [both, both, private, private])
    assert found.accuracy == {"private": 1, "reduction": 0.5, "none": 0}
    assert found.precision == {"private": 0.75, "reduction": 0.5, "none": 0}
    assert (found.mean_accuracy, found.exact) == (0.5, 0.25)
    assert found.mean_precision == pytest.approx(1.25 / 3)


def test_a_suite_takes_marked_loops_and_those_passed_over(shell):
    cases = read_cases(shell.write("suite/work.c", MARKED).parent, pytest.fail)
    assert by_line(case.sample for case in cases) == COMPLETED | {11: "parallel"}
    assert [set_name(case.completed) for case in cases] == list(COMPLETED.values())


def test_a_list_of_loops_outranks_the_directives(shell):
    kinds = {6: "parallel for", 7: "NULL", 11: "simd", 23: "NULL"}
    loops = {line: {"loop line": str(line), "pragma type": kind} for line, kind in kinds.items()}
    loops[6]["reduction"] = ["+:sum"]
    folder = shell.write("suite/work.c", MARKED).parent
    shell.write("suite/work.c.json", json.dumps(loops))
    shell.write("suite/broken.c", "int x = ;")
    shell.write("suite/broken.c.json", json.dumps({"1": loops[6]}))
    notes = []
    assert by_line(x.sample for x in read_cases(folder, notes.append)) == {
        6: "reduction",
        23: "none",
    }
    assert "broken.c" in notes[0] and "1 of 2 parallel loops" in notes[1]
    shell.write("suite/work.c.json", "[1]")
    with pytest.raises(IrgraphError, match="not a list of labelled loops"):
        read_cases(folder, notes.append)


def test_the_shipped_model_finds_each_class_without_the_analysis(shell):
    _, result = evaluate_on(shell.write("suite/work.c", MARKED).parent, SHIPPED, pytest.fail)
    assert list(result.methods) == ["model", "graph view", "text view", "analysis", "majority"]
    assert result.methods["analysis"].exact == 1
    assert result.methods["model"].mean_accuracy >= 0.8 > result.methods["majority"].mean_accuracy


def test_unmarked_loops_that_are_proved_parallel_are_left_out_only_of_a_third_table(shell):
    source = MARKED.replace("  return sum", "  for (i = 0; i < 9; i++) a[i] = 1;\n  return sum")
    results = evaluate_on(shell.write("suite/work.c", source).parent, SHIPPED, pytest.fail)
    assert [each.counts["none"] for each in results] == [2, 2, 1]


def test_a_data_set_is_read_back_and_a_bad_one_is_refused(shell, monkeypatch):
    samples, path = samples_of(shell, MARKED, pipelines=PIPELINES[:1]), shell.folder / "data.npz"
    dataset.write_samples(path, samples, {})
    for one, other in zip(samples, dataset.read_samples(path), strict=True):
        assert (one.text, one.clauses, one.analysed) == (other.text, other.clauses, other.analysed)
        assert np.array_equal(one.graphs[1].edge_index, other.graphs[1].edge_index)
    np.savez(shell.folder / "pickled.npz", header=np.array([{}], object))
    shell.write("cut.npz", path.read_bytes()[:-40])
    for name in ("pickled.npz", "cut.npz", "ours/work.c"):
        with pytest.raises(IrgraphError, match="is not a data set"):
            dataset.read_samples(shell.folder / name)
    monkeypatch.setattr(dataset, "VERSION", 2)
    with pytest.raises(IrgraphError, match="has format version 1"):
        dataset.read_samples(path)


def test_training_gives_each_loop_one_positive_and_other_sets_as_negatives(shell):
    from irgraph.training.clauses.train import variants

    sample = samples_of(shell, MARKED, pipelines=PIPELINES[:2])[0]
    examples = variants(sample, Counter(CANDIDATES), Random(1))
    assert {each.view.graph for each in examples} == set(sample.graphs)
    for each in examples:
        costs = dict(zip((plan.clauses for plan in each.view.plans), each.costs, strict=True))
        assert costs.pop("parallel private reduction") == 0
        assert len(costs) == 5
        for rival, cost in costs.items():
            assert (cost == 1) == ({"private", "reduction"} <= set(rival.split())) and cost >= 1


def test_a_variant_whose_declarations_are_hoisted_needs_private(shell):
    from irgraph.training.clauses.train import variants

    sample = samples_of(shell, MARKED, pipelines=PIPELINES)[2]
    examples = [x for seed in range(4) for x in variants(sample, Counter(), Random(seed))]
    assert {("int k" in x.view.text, x.view.plans[0].clauses) for x in examples} == {
        (True, "parallel lastprivate"),
        (False, "parallel private lastprivate"),
    }


def test_corpus_train_and_eval(shell):
    shell.write("ours/work.c", MARKED)
    shell.write("ours/broken.c", "int x = ;")
    shell.write("tests/copy.c", "void g() { for (i = 1; i < n; i++) a[i] = a[i - 1] + b[i]; }")

    def irgraph(command, *words, status=0):
        return shell.run("irgraph", command, "--model", "clauses", *words, status=status)

    made = irgraph("corpus", "data.npz", "--nests", "12", "--sources", "ours", "--unlike", "tests")
    assert "1 of 2 files" in made.stdout and "like a loop of --unlike: 1" in made.stdout
    irgraph("train", "data.npz", "-o", "w.onnx", "--epochs", "1", "--hold-out", "ours")
    done = irgraph("eval", "data.npz", "--weights", "w.onnx", "--json")
    (result,) = json.loads(done.stdout)["sets"]
    assert result["name"] == "held out, ours"
    assert {"work.c:6", "work.c:9"} <= {loop["place"] for loop in result["loops"]}
    assert "work.c:12" not in {loop["place"] for loop in result["loops"]}
    assert "mean accuracy" in irgraph("eval", "ours", "--weights", "w.onnx").stdout
    assert "no labelled loop" in irgraph("eval", "tests", status=1).stderr


ADVISED = """\
#include <stdio.h>
double a[4000];
void work(int n) {
  for (int i = 0; i < n; i++) printf("%g", a[i]);
  for (int i = 0; i < 4000; i++) a[i] = i;
  for (int i = 1; i < n; i++) a[i] = a[i - 1] / 2;
}
"""


def test_only_undecided_loops_get_advice_and_only_in_a_report(shell):
    def imports(*more):
        build = (*PYTHON_PCC, "-O2", "-c", "work.c", "-fml-parallelize", *more)
        return shell.run(*build, PCC_DEBUG="1", PYTHONPROFILEIMPORTTIME="1").stderr

    shell.write("work.c", ADVISED)
    assert "models.clauses" not in imports()
    assert "models.clauses" in imports("-fml-report=report.json")
    unknown, proved, dependent = (loop["likely_clauses"] for loop in shell.loops())
    assert (len(unknown), unknown[0]["clauses"], proved, dependent) == (3, "none", [], [])
    assert unknown[0]["score"] > unknown[1]["score"] >= unknown[2]["score"]
