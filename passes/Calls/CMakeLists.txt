pcc_pass_library(pcc-calls Assertions.cpp Interposition.cpp Reach.cpp)
