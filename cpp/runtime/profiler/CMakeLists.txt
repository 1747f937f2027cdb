# One shared copy serves a program and all its libraries; the archive is for static links.
add_library(pcc-profiler-objects OBJECT
  frames.c memory.c objects.c shadow.c states.c strings.c watches.c writer.c)
set_target_properties(pcc-profiler-objects PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
target_compile_options(pcc-profiler-objects PRIVATE -O2)
target_compile_definitions(pcc-profiler-objects PRIVATE _GNU_SOURCE)

add_library(pcc-profiler SHARED $<TARGET_OBJECTS:pcc-profiler-objects>)
target_link_options(pcc-profiler PRIVATE LINKER:-z,nodelete LINKER:-z,now LINKER:-Bsymbolic)
add_library(pcc-profiler-static STATIC $<TARGET_OBJECTS:pcc-profiler-objects>)

add_library(pcc-profile-reader MODULE Reader.cpp Run.cpp Tally.cpp)
target_compile_options(pcc-profile-reader PRIVATE -Wno-missing-designated-field-initializers)
install(TARGETS pcc-profiler pcc-profiler-static pcc-profile-reader DESTINATION ${PCC_INSTALL_DIR})

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
set(ffi ${CMAKE_CURRENT_BINARY_DIR}/_profile_ffi.py)
add_custom_command(OUTPUT ${ffi} DEPENDS make_ffi.py pcc_profile.h
  COMMAND Python::Interpreter make_ffi.py pcc_profile.h ${ffi}
  COMMAND ${CMAKE_COMMAND} -E touch ${ffi}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
add_custom_target(pcc-profile-ffi ALL DEPENDS ${ffi})
install(FILES ${ffi} DESTINATION irgraph)
