pcc_pass_library(pcc-legality
  Cost.cpp Encoding/Encoder.cpp Encoding/Printer.cpp Legality.cpp Memory/Accesses.cpp
  Memory/Aliases.cpp Memory/Buffers.cpp Memory/Coverage.cpp Memory/Dependences.cpp
  Memory/Extents.cpp Memory/Leaks.cpp Memory/Subscripts.cpp Optimistic/Premises.cpp
  Optimistic/Walks.cpp Region/Cleanup.cpp Region/Extraction.cpp Region/Origins.cpp Region/Region.cpp
  Region/Variables.cpp Scalars/Flow.cpp Scalars/Reductions.cpp Scalars/Scalars.cpp
  Symbolic/Control.cpp Symbolic/Search.cpp Symbolic/Solver.cpp Symbolic/Symbolic.cpp
  Symbolic/Values.cpp TripBounds.cpp)
target_link_libraries(pcc-legality PUBLIC ${ISL_LIBRARY})
target_precompile_headers(pcc-legality PRIVATE Precompiled.h)
# libstdc++ 12's own stable_sort calls a function that it marks deprecated.
target_compile_options(pcc-legality PRIVATE -Wno-deprecated-declarations)
