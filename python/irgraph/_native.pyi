from typing import Any

LLVM_VERSION: str

class Module:
    """LLVM IR, parsed from bitcode or text. Raises ValueError on anything else."""

    def __init__(self, data: bytes) -> None: ...
    def loop_verdicts(
        self, functions: list[str], *, fp_reductions: bool
    ) -> list[dict[str, Any]]: ...
    def module_graph(self, *, labels: bool) -> dict[str, Any]: ...
    def loop_graph(
        self, function: str, line: int, column: int, *, callee_instructions: int, labels: bool
    ) -> dict[str, Any]: ...
