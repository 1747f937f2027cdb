pcc_pass_library(pcc-forks Forks.cpp StackUse.cpp)
