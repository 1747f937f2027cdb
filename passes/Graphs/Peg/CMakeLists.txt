pcc_pass_library(pcc-peg
  Addresses.cpp Bodies.cpp Dependences.cpp Overlap.cpp Peg.cpp Printer.cpp Statements.cpp Units.cpp
  Updates.cpp)
target_precompile_headers(pcc-peg REUSE_FROM pcc-legality)
