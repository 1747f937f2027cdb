pcc_pass_library(pcc-folding FoldLog.cpp FoldWatcher.cpp Operations.cpp Pipeline.cpp Regions.cpp)
