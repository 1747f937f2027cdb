add_library(pcc-runtime STATIC buffers.c claims.c ledger.c region.c thread_state.c)
set_target_properties(pcc-runtime PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
target_compile_options(pcc-runtime PRIVATE -O2)
install(TARGETS pcc-runtime DESTINATION ${PCC_INSTALL_DIR})
install(FILES pcc_region.h DESTINATION ${PCC_INSTALL_DIR})

add_library(pcc-serial STATIC one_thread.c)
set_target_properties(pcc-serial PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
install(TARGETS pcc-serial DESTINATION ${PCC_INSTALL_DIR})
