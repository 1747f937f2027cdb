"""The `pcc` and `pcc++` commands. With no `-fml-*` flag they become clang before importing more."""

import gc
import signal
import sys

from irgraph.driver.launcher import without_compiler
from irgraph.driver.link_line import read_link_line
from irgraph.driver.linking import (
    names_instrumented_code,
    names_threaded_code,
    with_profiler,
    with_runtime,
)
from irgraph.invocation.options import Options, parse_options
from irgraph.support import process, toolchain
from irgraph.support.errors import IrgraphError


def pcc() -> int:
    return _run("pcc", cxx=False)


def pcc_cxx() -> int:
    return _run("pcc++", cxx=True)


def _run(program: str, *, cxx: bool) -> int:
    gc.disable()  # collecting would take a tenth of a short life
    try:
        launch = without_compiler(sys.argv[1:], cxx=cxx)
        if launch.instead:
            process.become(launch.instead)
        options = parse_options(launch.arguments)
        if launch.foreign:
            if list(options.clang_arguments) != launch.arguments:
                cause = f"clang cannot stand in for {launch.foreign}"
                process.say(f"{program}: note: building without threads: {cause}")
            process.become(options.clang_arguments)
        clang, line = str(toolchain.clang(launch.cxx)), read_link_line(options.words)
        if names_instrumented_code(line):
            arguments = with_profiler(options.clang_arguments, line)
            options = options._replace(clang_arguments=tuple(arguments))
        if options.profile_generate:
            from irgraph.driver.profiling import instrumented

            options = instrumented(clang, options, line, options.profile_generate)
        if "-E" in launch.arguments and options != Options(options.clang_arguments, options.words):
            from irgraph.driver import ccache

            if ccache.is_asking():
                process.end(ccache.preprocess(clang, options))
        if options.parallelize or options.report:
            from irgraph.driver.build import build

            process.unwind_when_stopped()
            process.end(build(program, clang, options, line))
        command = [clang, *options.clang_arguments]
        process.become(with_runtime(command, line) if names_threaded_code(line) else command)
    except (IrgraphError, OSError) as error:
        process.say(f"{program}: error: {error}")
        return 1
    except KeyboardInterrupt as stop:
        process.end(-(stop.args[0] if stop.args else signal.SIGINT))
