"""Imports and includes point one way. Indented and TYPE_CHECKING imports count too."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

PASSES = Path(__file__).parents[2] / "passes"
# From low to high. A layer may import those before it.
PYTHON_LAYERS = (
    *("support", "invocation", "facts", "profile", "legality", "graphs", "models", "plan"),
    *("emit", "report", "compiler", "driver", "tools", "training", "cli", "startup"),
)
# What each folder of passes/ may include, besides its own headers and those at the top.
INCLUDES = {
    "Effects": set(),
    "Legality": {"Effects"},
    "Graphs": {"Effects", "Legality"},
    "Profile": {"Effects", "Legality"},
    "Ordered": {"Effects", "Legality"},
    "Records": set(),
    "Tasks": {"Effects", "Ordered"},
    "Lowering": {"Effects", "Legality", "Ordered", "Records", "Tasks"},
    "SameBits": {"Effects", "Lowering"},
    "Linking": {"Effects", "Lowering", "Ordered", "Records"},
}


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("irgraph", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def height(module):
    """The package itself and the modules that the build makes are below every layer."""
    _, layer, *_ = *module.split("."), "_"
    return -1 if layer.startswith("_") else PYTHON_LAYERS.index(layer)


def test_no_import_runs_upwards(imports):
    assert "irgraph.support.errors" in imports["irgraph.cli.app"]
    pairs = ((module, target) for module, targets in imports.items() for target in targets)
    assert [(module, target) for module, target in pairs if height(target) > height(module)] == []


def test_no_import_runs_in_a_circle(imports):
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


@pytest.mark.parametrize("folder", sorted(it.name for it in PASSES.iterdir() if it.is_dir()))
def test_a_folder_of_passes_includes_only_what_it_may(folder):
    sources = [path for path in (PASSES / folder).rglob("*") if path.suffix in (".cpp", ".h")]
    used = {name for it in sources for name in re.findall(r'#include "([A-Z]\w*)/', it.read_text())}
    assert used - {folder} <= INCLUDES[folder]
