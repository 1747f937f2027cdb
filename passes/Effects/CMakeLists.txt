pcc_pass_library(pcc-effects
  Callees.cpp Libm.cpp Library.cpp Summaries.cpp)
target_precompile_headers(pcc-effects REUSE_FROM pcc-legality)
