# The three commands. Only an installer knows where a wheel's commands belong.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)

foreach(command pcc pcc++ irgraph)
  add_executable(launcher-${command} launcher.c)
  set_target_properties(launcher-${command} PROPERTIES OUTPUT_NAME ${command} C_STANDARD 11)
  target_compile_definitions(launcher-${command} PRIVATE _GNU_SOURCE COMMAND="${command}"
                             PYTHON="python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
  if(SKBUILD_STATE STREQUAL editable)
    target_compile_definitions(launcher-${command} PRIVATE SOURCES="${PROJECT_SOURCE_DIR}/python")
  endif()
  install(TARGETS launcher-${command} DESTINATION ${SKBUILD_SCRIPTS_DIR})
endforeach()
