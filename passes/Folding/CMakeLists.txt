pcc_pass_library(pcc-folding FoldLog.cpp FoldWatcher.cpp Fusing.cpp Inlining.cpp
                 LocalConstants.cpp Operations.cpp Pipeline.cpp Positions.cpp Regions.cpp
                 SharedDefinitions.cpp)
