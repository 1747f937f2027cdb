"""The sizes of network that `--preset` names, each with what suits it."""

from dataclasses import dataclass

from irgraph.models.transformer.shape import Shape


@dataclass(frozen=True, slots=True)
class Preset:
    """`entries` is the vocabulary's size. Fine-tuning takes half of `batch_ids` and of `rate`."""

    shape: Shape
    entries: int
    batch_ids: int
    rate: float
    muon: bool = True


PRESETS = {
    "tiny": Preset(Shape(32, 2, 2, 1, 256), 1024, 2048, 1e-2, muon=False),
    "small": Preset(Shape(128, 3, 4, 4, 1024), 4096, 4096, 6e-3),
    "medium": Preset(Shape(256, 5, 4, 2, 1024), 4096, 32_768, 4e-3),
    "paper": Preset(Shape(2560, 8, 32, 32, 2048, tied=False), 50_304, 16 * 2048, 8e-5, muon=False),
}
