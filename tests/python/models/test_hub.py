"""Loading a Hugging Face model runs none of its code, and calls no conversion service."""

import json
import os
import tomllib
from pathlib import Path

import pytest
from irgraph.models.hub import load_pretrained
from packaging.requirements import Requirement

transformers = pytest.importorskip("transformers")


def test_the_floor_excludes_releases_that_run_a_named_kernel():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    needs = map(Requirement, project["optional-dependencies"]["train"])
    (floor,) = (each.specifier for each in needs if each.name == "transformers")
    assert "5.2.0" not in floor and transformers.__version__ in floor


def test_a_model_gets_neither_its_kernel_nor_a_conversion(tmp_path, monkeypatch):
    config = transformers.GPT2Config(vocab_size=8, n_positions=8, n_embd=4, n_layer=1, n_head=1)
    transformers.GPT2Model(config).save_pretrained(tmp_path)
    settings = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(settings | {"attn_implementation": "sdpa"}))
    monkeypatch.setenv("DISABLE_SAFETENSORS_CONVERSION", "0")
    # The tokenizer is loaded first, so it sees the setting under which the model is.
    setting = lambda *_, **__: os.environ["DISABLE_SAFETENSORS_CONVERSION"]  # noqa: E731
    monkeypatch.setattr(transformers.AutoTokenizer, "from_pretrained", setting)
    is_disabled, model = load_pretrained(str(tmp_path), "AutoModel", "a test")
    assert (is_disabled, model.config._attn_implementation) == ("1", "eager")
