"""Loads a Hugging Face model as data: none of its code runs, and no service hears its name."""

import os
from typing import Any

from irgraph.models.inference import needs_torch


def load_pretrained(name: str, kind: str, user: str) -> tuple[Any, Any]:
    """The tokenizer, and the model as transformers' class `kind`. Raises as transformers does."""
    # For a model without safetensors, transformers would ask a public service to convert it.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    with needs_torch(user):
        import torch  # noqa: F401  # transformers imports without it, and fails later
        import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    # A `config.json` can name a kernel on the hub as its attention, and that would be imported.
    model = getattr(transformers, kind).from_pretrained(
        name, trust_remote_code=False, attn_implementation="eager"
    )
    return tokenizer, model
