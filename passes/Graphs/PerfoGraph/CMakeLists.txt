pcc_pass_library(pcc-perfograph LoopGraphs.cpp PerfoGraph.cpp)
