find_library(ISL_LIBRARY isl REQUIRED)

# The analyses are linked into both the plugin and the Python module.
file(GLOB_RECURSE analyses CONFIGURE_DEPENDS Effects/*.cpp Graphs/*.cpp Legality/*.cpp
     Ordered/*.cpp Profile/*.cpp Tasks/*.cpp)
add_library(pcc-analyses OBJECT ${analyses})
target_include_directories(pcc-analyses PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/cpp)
target_link_libraries(pcc-analyses PUBLIC pcc-llvm ${ISL_LIBRARY})
target_precompile_headers(pcc-analyses PRIVATE Precompiled.h)
# libstdc++ 12's own stable_sort calls a function that it marks deprecated.
target_compile_options(pcc-analyses PRIVATE -Wno-deprecated-declarations
                                            -Wno-missing-designated-field-initializers)

function(pcc_part name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/cpp)
  target_link_libraries(${name} PUBLIC pcc-llvm)
  target_precompile_headers(${name} REUSE_FROM pcc-analyses)
  target_compile_options(${name} PRIVATE -Wno-deprecated-declarations -Wno-missing-field-initializers)
endfunction()
pcc_part(pcc-records Records/*.cpp)   # also for the Clang plugin
pcc_part(pcc-lowering Lowering/*.cpp) # also for the Python module, which finishes a link's objects
pcc_part(pcc-linking Linking/*.cpp)   # only for that

file(GLOB same_bits CONFIGURE_DEPENDS SameBits/*.cpp)
add_library(pcc-passes MODULE Plugin.cpp ${same_bits})
target_include_directories(pcc-passes PRIVATE ${PROJECT_SOURCE_DIR}/cpp)
target_link_libraries(pcc-passes PRIVATE pcc-analyses pcc-lowering pcc-records)
target_precompile_headers(pcc-passes REUSE_FROM pcc-analyses)
set_target_properties(pcc-passes PROPERTIES PREFIX "" OUTPUT_NAME PccPasses-${PCC_LLVM_MAJOR})
install(TARGETS pcc-passes DESTINATION ${PCC_INSTALL_DIR})

# Gives Python the rows of a .def file, as `ROWS` in the module irgraph.<module>.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
function(pcc_python_table module table)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/make_table.py)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${module}.py)
  add_custom_command(OUTPUT ${output} DEPENDS ${script} ${table}
    COMMAND Python::Interpreter ${script} ${CMAKE_CURRENT_SOURCE_DIR}/${table} ${output} VERBATIM)
  add_custom_target(pcc-table${module} ALL DEPENDS ${output})
  install(FILES ${output} DESTINATION irgraph)
endfunction()
pcc_python_table(_reasons Reasons.def)
pcc_python_table(_library Effects/Library.def)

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
