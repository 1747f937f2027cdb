pcc_pass_library(pcc-forks Alignment.cpp Forks.cpp StackUse.cpp)
