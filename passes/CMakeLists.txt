find_library(ISL_LIBRARY isl REQUIRED)

# Each folder is one object library, linked into both the plugin and the Python module.
function(pcc_pass_library name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/passes)
  target_link_libraries(${name} PUBLIC pcc-llvm)
endfunction()

add_subdirectory(Calls)
add_subdirectory(Folding)
add_subdirectory(Forks)
add_subdirectory(Legality)
add_subdirectory(Peg)
add_subdirectory(PerfoGraph)
add_subdirectory(Profile)
add_subdirectory(Redirect)

add_library(pcc-passes MODULE Plugin.cpp Screening.cpp)
target_link_libraries(pcc-passes PRIVATE
  pcc-llvm pcc-calls pcc-folding pcc-forks pcc-legality pcc-peg pcc-perfograph pcc-profile
  pcc-redirect)
set_target_properties(pcc-passes PROPERTIES PREFIX "" OUTPUT_NAME PccPasses-${PCC_LLVM_MAJOR})
install(TARGETS pcc-passes DESTINATION ${PCC_INSTALL_DIR})
