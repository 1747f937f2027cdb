pcc_pass_library(pcc-effects
  Callees.cpp Escapes.cpp Library.cpp LibraryTable.cpp Summaries.cpp)
target_precompile_headers(pcc-effects REUSE_FROM pcc-legality)
pcc_python_table(_library Library.def)

# Every symbol that the standard libraries export, for `irgraph.facts.library.is_standard`.
foreach(name libc.so.6 libm.so.6 libpthread.so.0 libstdc++.so.6)
  find_library(PCC_${name} ${name} REQUIRED
               HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} ${PCC_LLVM_PREFIX}/lib)
  list(APPEND standard_libraries ${PCC_${name}})
endforeach()
set(symbols ${CMAKE_CURRENT_BINARY_DIR}/standard-symbols.txt)
execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only --portability ${standard_libraries}
                OUTPUT_FILE ${symbols} COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${symbols} DESTINATION ${PCC_INSTALL_DIR})
