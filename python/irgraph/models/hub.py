"""Loads Hugging Face models as data: none of their code runs, and no service hears their name."""

import os
from typing import Any

from irgraph.models.weights import needs_torch
from irgraph.support.errors import IrgraphError

_LONGEST_PROMPT = 4096  # of the model's tokens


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


def complete_with(name: str, text: bytes, most_tokens: int) -> bytes:
    """`name` is a model's name on the hub, or its folder."""
    try:
        tokenizer, model = load_pretrained(name, "AutoModelForCausalLM", "a Hugging Face model")
    except (OSError, ValueError) as error:
        raise IrgraphError(f"cannot load {name} as a causal language model: {error}") from error
    context = getattr(model.config, "max_position_embeddings", _LONGEST_PROMPT)
    if most_tokens >= context:
        raise IrgraphError(f"{name} reads only {context} tokens; ask for fewer")
    ids = tokenizer.encode(text.decode(errors="replace") or "\n", return_tensors="pt")
    prompt = ids[:, -min(context - most_tokens, _LONGEST_PROMPT) :]
    output = model.generate(prompt, max_new_tokens=most_tokens, do_sample=False)
    return str(tokenizer.decode(output[0, prompt.shape[1] :], skip_special_tokens=True)).encode()
