"""The three ways to put pcc into a CMake project."""

import json
import shutil
from pathlib import Path

import pytest
from irgraph.support import toolchain

from tests.toy_program import HASH, KERNEL, MAIN, assert_threaded_and_right, is_threaded

PROJECT = """\
cmake_minimum_required(VERSION 3.21)
project(toy C CXX)
include(CheckCSourceRuns)
check_c_source_runs("int main(void) { return 0; }" WORKS)
if(NOT WORKS)
  message(FATAL_ERROR "try_run failed")
endif()
add_subdirectory(lib)
add_executable(with_static main.cpp)
add_executable(with_shared main.cpp)
target_link_libraries(with_static static)
target_link_libraries(with_shared PRIVATE shared)
install(TARGETS with_static)
"""
LIBRARIES = """\
add_library(static STATIC kernel.c)
add_library(shared SHARED kernel.c)
install(TARGETS static shared EXPORT toy)
install(EXPORT toy FILE toyConfig.cmake DESTINATION lib/cmake/toy)
"""
CONSUMER = """\
cmake_minimum_required(VERSION 3.21)
project(consumer C)
find_package(toy REQUIRED)
foreach(kind static shared)
  add_executable(${kind}_user main.c)
  target_link_libraries(${kind}_user ${kind})
endforeach()
"""
PER_TARGET = """\
find_package(irgraph 0.1 REQUIRED)
irgraph_parallelize(static -fml-policy=all)
irgraph_parallelize(shared -fml-policy=all)
"""
GCC = ("-DCMAKE_C_COMPILER=gcc", "-DCMAKE_CXX_COMPILER=g++")


@pytest.fixture
def folder(shell):
    shell.write("my src/CMakeLists.txt", PROJECT)
    shell.write("my src/lib/CMakeLists.txt", LIBRARIES)
    shell.write("my src/lib/kernel.c", KERNEL)
    shell.write("my src/main.cpp", MAIN.replace("void fill", 'extern "C" void fill'))
    return shell.run("irgraph", "cmake-dir").stdout.strip()


def build(shell, generator, *options):
    shell.run("cmake", "-S", "my src", "-B", "build", "-G", generator, *options)
    assert "warning" not in shell.run("cmake", "--build", "build", "-j2").stdout
    assert_threaded_and_right(shell, "build/with_static")
    assert is_threaded(shell, "build/lib/libshared.so")
    assert shell.run("build/with_shared").stdout == HASH


def assert_usable_without_pcc(shell, folder):
    shell.run("cmake", "--install", "build", "--prefix", "installed")
    assert_threaded_and_right(shell, "installed/bin/with_static")
    assert folder.removesuffix("/cmake").encode() not in shell.read(
        "installed/lib/cmake/toy/toyConfig.cmake"
    )
    shell.write("consumer/CMakeLists.txt", CONSUMER)
    shell.write("consumer/main.c", MAIN)
    shell.run("cmake", "-S", "consumer", "-B", "used", GCC[0], CMAKE_PREFIX_PATH="installed")
    shell.run("cmake", "--build", "used")
    assert_threaded_and_right(shell, "used/static_user")
    assert shell.run("used/shared_user").stdout == HASH


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_the_toolchain_file(shell, folder, generator):
    flags = "-DCMAKE_C_FLAGS=-fml-policy=all -Wall -Werror"
    build(shell, generator, "--toolchain", f"{folder}/pcc-toolchain.cmake", flags)
    if generator == "Ninja":
        assert_usable_without_pcc(shell, folder)


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_one_target_of_a_gcc_project(shell, folder, generator):
    shell.write("my src/CMakeLists.txt", PROJECT + PER_TARGET)
    listing = "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    build(
        shell, generator, *GCC, f"-Dirgraph_DIR={folder}", listing, "-DCMAKE_C_FLAGS=-Wlogical-op"
    )
    commands = json.loads(shell.read("build/compile_commands.json"))
    assert not any("-fml-" in each["command"] for each in commands)
    if generator == "Ninja":
        assert_usable_without_pcc(shell, folder)
        return
    shell.write(
        "my src/CMakeLists.txt", PROJECT + PER_TARGET.replace("=all", "=all -fno-ml-parallelize")
    )
    shell.run("cmake", "--build", "build")
    assert not is_threaded(shell, "build/lib/libshared.so")


def test_launchers(shell, folder):
    compiling = "pcc;-fml-parallelize;-fml-policy=all"
    options = [f"-DCMAKE_{each}_COMPILER_LAUNCHER={compiling}" for each in ("C", "CXX")]
    options += [f"-DCMAKE_{each}_LINKER_LAUNCHER=pcc" for each in ("C", "CXX")]
    build(shell, "Ninja", *GCC, *options)


def test_a_program_that_fortran_links(shell, folder):
    shell.write("kernel.c", KERNEL)
    shell.write("main.c", MAIN)
    shell.write("other.f90", "subroutine other\nend\n")
    shell.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(toy C Fortran)\n"
        "find_package(irgraph REQUIRED)\nadd_executable(toy main.c kernel.c other.f90)\n"
        "set_property(TARGET toy PROPERTY LINKER_LANGUAGE Fortran)\n"
        "irgraph_parallelize(toy -fml-policy=all)\n",
    )
    shell.run("cmake", "-B", "build", "-G", "Ninja", f"-Dirgraph_DIR={folder}")
    shell.run("cmake", "--build", "build")
    assert_threaded_and_right(shell, "build/toy")


def test_the_module_scanner_takes_pccs_command(shell, folder):
    shell.write("user.cpp", "import other;\n")
    command = ["/any/pcc++", "-fml-parallelize", "-std=c++20", "-c", "user.cpp", "-o", "user.o"]
    found = shell.run(f"{folder}/scan-modules", "-format=p1689", "--", *command).stdout
    assert json.loads(found)["rules"][0]["requires"] == [{"logical-name": "other"}]


def test_precompiled_headers_keep_the_threads(shell, folder):
    shell.write("all.h", "#include <map>\ninline std::map<int, int> table{{1, 2}};\n")
    shell.write("both.cpp", KERNEL + MAIN)
    shell.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(toy CXX)\nadd_executable(toy both.cpp)\n"
        "target_precompile_headers(toy PRIVATE all.h)\n",
    )
    options = ("--toolchain", f"{folder}/pcc-toolchain.cmake", "-DCMAKE_CXX_FLAGS=-fml-policy=all")
    shell.run("cmake", "-B", "build", "-G", "Ninja", *options)
    shell.run("cmake", "--build", "build")
    assert_threaded_and_right(shell, "build/toy")


def test_pcc_is_built_for_the_first_llvm_on_the_path_that_fits(shell):
    real = toolchain.llvm_tool("llvm-config")
    for name, text in {"old": "echo 18.1.0", "conda": f'exec {real} "$@"'}.items():
        shell.write(f"{name}/llvm-config", f"#!/bin/sh\n{text}\n").chmod(0o755)
    shell.write("system/llvm-config-22", "#!/bin/sh\necho 22.1.0\n").chmod(0o755)
    text = (Path(__file__).parents[3] / "CMakeLists.txt").read_text()
    shell.write("find.cmake", text[: text.index("project(")] + 'message("${PCC_LLVM_CONFIG}")')
    path = ":".join(str(shell.folder / name) for name in ("old", "conda", "system"))
    done = shell.run(shutil.which("cmake"), "-P", "find.cmake", PATH=path)
    assert done.stderr == f"{shell.folder}/conda/llvm-config\n"
