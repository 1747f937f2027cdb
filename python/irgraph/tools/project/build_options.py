"""Which of a build's compiler options a tool may pass on.

Reading a project must neither run its code nor change its files, and compilers have dozens of
options that do one or the other. So `for_reading` keeps only the options that are known to be
inert. The tables follow clang 22's `Options.td`. GCC sees only what clang has accepted.
"""

import re
from collections.abc import Iterator, Sequence


def _any_of(names: str) -> str:
    return f"(?:{'|'.join(names.split())})"


# Options whose value is a name or a path, in the next word or joined.
_NAMING = _any_of("""
    -[DUIF] -include -include-pch -imacros -isystem -isystem-after -cxx-isystem -iquote -idirafter
    -isysroot -iprefix -iwithprefix(?:before)?+ -iwithsysroot -iframework(?:withsysroot)?+
    -ivfsoverlay -stdlib[+][+]-isystem
""")
_LONG_NAMING = _any_of("""
    --define-macro --undefine-macro --include --imacros --include-directory --sysroot
    --include-directory-after --system-header-prefix --no-system-header-prefix --std --stdlib
""")
_NAMES_OUTPUT = _any_of("""
    -o --output -M[FJQT] --?serialize-diagnostics -dependency-(?:file|dot) -dumpdir -aux-info
    -gen-cdb-fragment-path -module-dependency-dir -dumpbase
""")
_TAKES_NEXT_WORD = re.compile(
    f"{_NAMING}|{_LONG_NAMING}|{_NAMES_OUTPUT}|"
    + _any_of(r"""
        -[ABGLTVbeluxz] -X(?!clang=)[\w=-]+ -mllvm -mmlir -meabi -mthread-model -target -arch
        --param --config --prefix --?specs -wrapper -resource-dir -ccc-(?:gcc-name|install-dir)
        --language -working-directory -filelist -framework -force_load -fdebug-compilation-dir
        -fnew-alignment -ftrapv-handler -fmodule-implementation-of -fmodules-user-build-path
        -fexperimental-openacc-macro-override -rpath
    """)
)

# Options that say what to write and where, or that write a file beside the object.
_OUTPUT = re.compile(
    rf"{_NAMES_OUTPUT}(?:[ =].*)?|"
    + _any_of(r"""
        -[cSE] -- --compile -o(?!bject-).+ -M.* -Wp,-M.* --write-(?:user-)?dependencies -emit-.*
        --?save-(?:temps|stats).* -ftime-trace.* -fproc-stat-report.* --?coverage -ftest-coverage
        -f(?:save-)?optimization-record.* -fstack-usage -gsplit-dwarf.* -fmodule-output.*
        -fthin-link-bitcode=.* -fcrash-diagnostics.* -gen-reproducer.* -fmodules-cache-path=.*
        -fsyntax-only -fdriver-only -fdump-.* -fopt-info.* -fcallgraph-info.* -fml-report=.*
    """),
    re.DOTALL,
)

# Clang's driver hands values on as words of their own, where `@` starts a response file.
# And no value may look like an option, in case another compiler pairs the words differently.
_VALUE = r"[^-@ ].*"
_WORD = r"\w[\w.,:=+-]*"
_SETTINGS = _any_of(r"""
    align(?:ed)?-[a-z]+ bracket-depth c[+][+]-[a-z-]+ cf-protection clang-abi-compat
    complex-arithmetic constexpr-[a-z-]+ denormal-fp-math exec-charset excess-precision
    extend-[a-z-]+ fp-[a-z-]+ gnuc-version input-charset lax-vector-conversions limited-precision
    lto matrix-memory-layout max-type-align module-name ms-compatibility-version msc-version
    new-alignment (?:no-)?sanitize(?:-recover|-trap|-coverage)? openmp openmp-(?:version|targets)
    operator-arrow-depth pack-struct patchable-function-entry randomize-layout-seed
    strict-flex-arrays template-depth tls-model trap-function trivial-auto-var-init veclib
    visibility[a-z-]* zero-call-used-regs ml-(?:parallelize|policy|inference)
""")
_READS_PATH = _any_of("""
    --gcc-toolchain --gcc-install-dir --embed-dir -f(?:macro|file)-prefix-map -fmodule-file
    -fprebuilt-module-path -fprofile-(?:instr-)?generate -fml-(?:machine|weights|profile-use)
""")
# Without a value, an `-f` option names no program. These start one, or fill a cache.
_ACTIVE_SWITCH = _any_of("plugin no-integrated modules implicit-module module-header")
_INERT = re.compile(
    "|".join(
        [
            rf"{_NAMING} ?{_VALUE}",
            rf"{_LONG_NAMING}[ =]{_VALUE}",
            rf"{_READS_PATH}={_VALUE}",
            # For other languages clang calls GCC or an assembler.
            r"-x ?(?:(?:objective-)?c(?:\+\+)?(?:-header|-module|-cpp-output)?|cpp-output|cl|cuda)",
            rf"(?:--target=|-target |-mthread-model |-std=|-stdlib=|--offload-arch=){_WORD}",
            rf"-f{_SETTINGS}={_WORD}",
            rf"-f(?!{_ACTIVE_SWITCH})[\w+-]+",
            rf"-(?:m(?!llvm|mlir|odule|ulti)|cl-)[\w.+-]+(?:={_WORD})?",
            r"-W[\w#=+-]*|-O\w*|-g(?!en-)[\w-]*|--driver-mode=g(?:cc|\+\+)",
            r"-Wp(?:,-[DUI][^-@,][^,]*)+|-X(?:clang|preprocessor) -fopenmp",
            # How CMake names a precompiled header.
            rf"-Xclang -include(?:-pch)? -Xclang {_VALUE}|-Xclang -fno-pch-timestamp",
            r"-(?:w|pg|pthread|ansi|pedantic(?:-errors)?|trigraphs|undef|no(?:std|builtin)\w*inc\+*)",
        ]
    ),
    re.DOTALL,
)
# Options for the linker, for messages and for debuggers, whose loss is not worth a note.
_IRRELEVANT = re.compile(
    _any_of(r"""
        [^-@].* -[LlR].* -Wl,.* -Xlinker.* -fuse-ld=.* -shared.* -static.* -(?:no-)?pie -rdynamic
        -nostdlib -pipe -[sv] -Q.* --param.* -gz=.* -f(?:diagnostics|debug|coverage)-.*
        -f(?:message-length|error-limit|max-errors|random-seed|[a-z]+-backtrace-limit)=.*
        --(?:start|end)-no-unused-arguments
    """),
    re.DOTALL,
)


def options(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Each option with its value. A file is an option of one word."""
    at = 0
    while at < len(words):
        count = 2 if _TAKES_NEXT_WORD.fullmatch(words[at]) else 1
        inner = words[at + 1 : at + 3]
        if words[at] in ("-Xclang", "-Xpreprocessor") and inner[1:] and inner[1] == words[at]:
            count += 2 * bool(_TAKES_NEXT_WORD.fullmatch(inner[0]))
        yield tuple(words[at : at + count])
        at += count


def without_outputs(words: Sequence[str]) -> list[str]:
    """For a build that the user asked for, and that must leave the real build's files alone."""
    return [word for option in options(words) if not _is_output(option) for word in option]


def for_reading(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The words that only decide how source is read, and the other options that may matter."""
    kept: list[str] = []
    left_out: list[str] = []
    for option in options(without_outputs(words)):
        if _is_inert(option):
            kept += option
        elif not _IRRELEVANT.fullmatch(text := " ".join(option)):
            left_out.append(text)
    return kept, left_out


def _is_output(option: Sequence[str]) -> bool:
    passed_on = [word for word in option if word not in ("-Xclang", "-Xpreprocessor")]
    return _OUTPUT.fullmatch(" ".join(passed_on)) is not None


def _is_inert(option: Sequence[str]) -> bool:
    """An option that lacks its value would take one of our own words."""
    lacks_value = _TAKES_NEXT_WORD.fullmatch(option[-1]) is not None
    return not lacks_value and _INERT.fullmatch(" ".join(option)) is not None
