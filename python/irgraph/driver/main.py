"""The `pcc` and `pcc++` commands. With no `-fml-*` flag they become clang before importing more."""

import gc
import os
import sys

from irgraph.driver import linking
from irgraph.driver.link_line import LinkLine
from irgraph.invocation.arguments import FORTRAN_NOTE, is_fortran, is_ours
from irgraph.invocation.options import VARIANT_VARIABLE, parse_options
from irgraph.support import installation, process
from irgraph.support.errors import IrgraphError

_INPUTS = (".c", ".cpp", ".cxx", ".o")  # no compiler is named so
_QUESTIONS = frozenset({"--help", "-help", "--help-hidden", "--version"})


def pcc() -> int:
    return _run("pcc", cxx=False)


def pcc_cxx() -> int:
    return _run("pcc++", cxx=True)


def _run(program: str, *, cxx: bool) -> int:
    gc.disable()  # collecting would take a tenth of a short life
    try:
        arguments = sys.argv[1:]
        first = next((word for word in arguments if not is_ours(word)), "-")
        if not first.startswith("-") and not first.endswith(_INPUTS):
            from irgraph.driver.launcher import without_compiler

            arguments, cxx = without_compiler(program, arguments, cxx=cxx)
        if setting := os.environ.get(VARIANT_VARIABLE):
            from irgraph.driver.variants import as_asked

            arguments = as_asked(arguments, setting)
        options = parse_options(arguments)
        clang, line = installation.clang(cxx), LinkLine(options.words)
        if not _QUESTIONS.isdisjoint(line.driver):
            from irgraph.driver.about import answer

            process.end(answer([clang, *options.clang_arguments], "--version" in line.driver))
        if options.parallelize:
            for name in filter(is_fortran, line.driver):
                process.say(f"{program}: note: {name} {FORTRAN_NOTE}")
        if linking.names_instrumented_code(line):
            linked = linking.with_profiler(options.clang_arguments, line)
            options = options.changed(clang_arguments=tuple(linked))
        if options.profile_generate:
            from irgraph.driver.profiling import instrumented

            options = instrumented(clang, options, line, options.profile_generate)
        if "-E" in arguments and options.settings():
            from irgraph.driver import ccache, journalling

            if asked := ccache.own_command():  # on a hit, pcc sees no more of the compile
                journalling.enter(clang, options, LinkLine(asked))
                process.end(ccache.preprocess(clang, options))
        if options.parallelize or options.report or linking.names_waiting_loops(line):
            from irgraph.driver.build import build

            process.unwind_when_stopped()
            process.end(build(program, clang, options, line))
        command = [clang, *options.clang_arguments]
        is_threaded = linking.names_threaded_code(line)
        if is_threaded or linking.names_records(line):
            from irgraph.driver.journalling import enter

            enter(clang, options, line)
        process.become(linking.with_runtime(command, line) if is_threaded else command)
    except (IrgraphError, OSError) as error:
        process.say(f"{program}: error: {error}")
        return 1
    except KeyboardInterrupt as stop:
        process.end(-(stop.args[0] if stop.args else process.STOPPING_SIGNALS[0]))
