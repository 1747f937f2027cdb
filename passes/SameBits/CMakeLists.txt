pcc_pass_library(pcc-same-bits
  FoldLog.cpp FoldWatcher.cpp Fusing.cpp Inlining.cpp LocalConstants.cpp Operations.cpp Pipeline.cpp
  Positions.cpp Regions.cpp SharedDefinitions.cpp)
target_precompile_headers(pcc-same-bits REUSE_FROM pcc-legality)
