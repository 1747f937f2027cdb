from typing import Any

LLVM_VERSION: str

class Module:
    """LLVM IR, parsed from bitcode or text. Raises ValueError on anything else."""

    def __init__(self, data: bytes) -> None: ...
    def loop_verdicts(
        self, functions: list[str], *, fp_reductions: bool
    ) -> list[dict[str, Any]]: ...
