pcc_pass_library(pcc-legality
  Accesses.cpp Addresses.cpp Aliases.cpp Buffers.cpp Callees.cpp Cleanup.cpp Control.cpp Cost.cpp
  Coverage.cpp Dependences.cpp Encoder.cpp Extents.cpp Extraction.cpp Flow.cpp Habits.cpp
  Leaks.cpp Legality.cpp Libm.cpp Library.cpp Origins.cpp Premises.cpp Printer.cpp Reductions.cpp
  Region.cpp Scalars.cpp Solver.cpp Subscripts.cpp Symbolic.cpp Values.cpp Variables.cpp Walks.cpp)
target_link_libraries(pcc-legality PUBLIC ${ISL_LIBRARY})
target_precompile_headers(pcc-legality PRIVATE Precompiled.h)
# libstdc++ 12's own stable_sort calls a function that it marks deprecated.
target_compile_options(pcc-legality PRIVATE -Wno-deprecated-declarations)
