"""Clang's options that name a device. Under `-fml-offload` they say what kernels are built for."""

from collections.abc import Sequence

from irgraph.invocation.options import Options
from irgraph.invocation.response_files import expand_response_files

_TARGETS = ("-fopenmp-targets=", "--offload-targets=", "--offload-arch=")
_JOINED = (
    *_TARGETS,
    *("--no-offload-arch=", "--cuda-path=", "--ptxas-path=", "--rocm-path=", "--libomptarget-"),
    *("--rocm-device-lib-path=", "-foffload-lto", "-fopenmp-target-", "-fopenmp-assume-"),
    *("-nogpu", "--no-offloadlib", "--offloadlib", "--no-offload-inc"),
)
_WITH_VALUE = ("-Xopenmp-target", "-Xoffload-", "-Xarch_device", "-Xcuda-ptxas")
_OPENMP = {"-fopenmp": True, "-fopenmp=libomp": True, "-fopenmp=libiomp5": True}
_OPENMP |= {"-fno-openmp": False}


def split_device_flags(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The host's arguments and the device's. The device has none unless one is named."""
    host: list[str] = []
    device: list[str] = []
    words = iter(expand_response_files(arguments))
    for word in words:
        if word.startswith(_WITH_VALUE):
            device += [word, next(words, "")]
        else:
            (device if word.startswith(_JOINED) else host).append(word)
    is_named = any(word.startswith(_TARGETS) for word in device)
    return (host, device) if is_named else (list(arguments), [])


def names_gpu(device_flags: Sequence[str]) -> bool:
    """`--offload-arch` takes only GPUs. The other options take triples."""
    return any(
        word.startswith("--offload-arch=") or "nvptx" in word or "amdgcn" in word
        for word in device_flags
        if word.startswith(_TARGETS)
    )


def clang_arguments(options: Options) -> Sequence[str]:
    """Clang gets the device's options only with `-fopenmp`, for the user's own `target` regions."""
    arguments, words = options.clang_arguments, reversed(options.words)
    has_openmp = next((_OPENMP[word] for word in words if word in _OPENMP), False)
    return arguments if has_openmp else split_device_flags(arguments)[0]
