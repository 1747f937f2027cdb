pcc_pass_library(pcc-calls Interposition.cpp Reach.cpp)
