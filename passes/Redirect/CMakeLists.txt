pcc_pass_library(pcc-redirect Redirect.cpp)
