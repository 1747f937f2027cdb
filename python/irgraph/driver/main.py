"""The `pcc` and `pcc++` commands. With no `-fml-*` flag they become clang before importing more."""

import gc
import signal
import sys

from irgraph.driver.launcher import without_compiler
from irgraph.driver.linking import (
    names_instrumented_code,
    names_threaded_code,
    with_profiler,
    with_runtime,
)
from irgraph.invocation.arguments import is_ours, reveal_our_flags
from irgraph.support import process, toolchain
from irgraph.support.errors import IrgraphError


def pcc() -> int:
    return _run("pcc", cxx=False)


def pcc_cxx() -> int:
    return _run("pcc++", cxx=True)


def _run(program: str, *, cxx: bool) -> int:
    try:
        launch = without_compiler(reveal_our_flags(sys.argv[1:]), cxx=cxx)
        arguments = launch.arguments
        if launch.foreign and any(map(is_ours, arguments)):
            cause = f"clang cannot stand in for {launch.foreign}"
            process.say(f"{program}: note: building without threads: {cause}")
        if launch.instead:
            process.become(launch.instead)
        clang = str(toolchain.clang(launch.cxx))
        if names_instrumented_code(arguments):
            arguments = with_profiler(arguments)
        if any(map(is_ours, arguments)):
            from irgraph.driver.build import build
            from irgraph.invocation.options import parse_options

            options = parse_options(arguments)
            if options.profile_generate:
                from irgraph.driver.profiling import instrumented

                options = instrumented(clang, options, options.profile_generate)
            if "-E" in arguments:
                from irgraph.driver import ccache

                if ccache.is_asking():
                    process.end(ccache.preprocess(clang, options))
            if options.parallelize or options.report:
                process.unwind_when_stopped()
                gc.disable()  # collecting would take a tenth of a short life
                process.end(build(program, clang, options))
            arguments = list(options.clang_arguments)
        command = [clang, *arguments]
        process.become(with_runtime(command) if names_threaded_code(arguments) else command)
    except (IrgraphError, OSError) as error:
        process.say(f"{program}: error: {error}")
        return 1
    except KeyboardInterrupt as stop:
        process.end(-(stop.args[0] if stop.args else signal.SIGINT))
