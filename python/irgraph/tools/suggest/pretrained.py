"""Continues a text with a Hugging Face causal model. No code of the model's repository is run."""

from irgraph.models.hub import load_pretrained
from irgraph.support.errors import IrgraphError

_LONGEST_PROMPT = 4096  # of the model's tokens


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
