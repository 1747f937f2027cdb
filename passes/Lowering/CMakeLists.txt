pcc_pass_library(pcc-lowering
  Alignment.cpp Assertions.cpp Forks.cpp Interposition.cpp Reach.cpp Redirect.cpp StackUse.cpp)
target_precompile_headers(pcc-lowering REUSE_FROM pcc-legality)
