find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp ../sampler/*.cpp)
pybind11_add_module(_native NO_EXTRAS ${sources})
target_link_libraries(_native PRIVATE pcc-analyses pcc-linking pcc-lowering pcc-records)
target_precompile_headers(_native REUSE_FROM pcc-analyses)
install(TARGETS _native DESTINATION irgraph)

# pybind11 includes libstdc++'s cxxabi.h, which libc++abi's would hide from LLVM's include folder.
find_file(PCC_CXXABI_HEADER cxxabi.h PATHS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}
          NO_DEFAULT_PATH REQUIRED)
file(CONFIGURE OUTPUT abi/cxxabi.h CONTENT "#include \"${PCC_CXXABI_HEADER}\"\n")
target_include_directories(_native PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/abi)
