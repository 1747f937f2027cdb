find_library(ISL_LIBRARY isl REQUIRED)

# Each folder is one object library, linked into both the plugin and the Python module.
function(pcc_pass_library name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/passes)
  target_link_libraries(${name} PUBLIC pcc-llvm)
endfunction()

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

add_subdirectory(Legality)
add_subdirectory(Effects)
add_subdirectory(Graphs/Peg)
add_subdirectory(Graphs/PerfoGraph)
add_subdirectory(Lowering)
add_subdirectory(Profile)
add_subdirectory(SameBits)

add_library(pcc-passes MODULE Plugin.cpp)
target_link_libraries(pcc-passes PRIVATE
  pcc-llvm pcc-effects pcc-legality pcc-lowering pcc-peg pcc-perfograph pcc-profile pcc-same-bits)
set_target_properties(pcc-passes PROPERTIES PREFIX "" OUTPUT_NAME PccPasses-${PCC_LLVM_MAJOR})
install(TARGETS pcc-passes DESTINATION ${PCC_INSTALL_DIR})
