find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_native NO_EXTRAS Graphs.cpp Legality.cpp Native.cpp Peg.cpp Profile.cpp)
target_link_libraries(_native PRIVATE pcc-llvm pcc-legality pcc-peg pcc-perfograph pcc-profile)
install(TARGETS _native DESTINATION irgraph)
