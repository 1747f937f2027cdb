# cmake -B build --toolchain "$(irgraph cmake-dir)/pcc-toolchain.cmake"
include("${CMAKE_CURRENT_LIST_DIR}/irgraphPaths.cmake")
get_property(_irgraph_pcc GLOBAL PROPERTY _irgraph_pcc)

# As part of the compiler's name, the flag outlives a project's own CMAKE_C_FLAGS.
set(CMAKE_C_COMPILER "${_irgraph_pcc}" -fml-parallelize)
set(CMAKE_CXX_COMPILER "${_irgraph_pcc}++" -fml-parallelize)
set(CMAKE_CXX_COMPILER_CLANG_SCAN_DEPS "${CMAKE_CURRENT_LIST_DIR}/scan-modules" CACHE FILEPATH "")

# Whoever links an installed static library may not be using pcc.
function(_irgraph_equip_archives folder)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "STATIC_LIBRARY")
      _irgraph_add_runtime(${target})
    endif()
  endforeach()
  get_property(inner DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(each IN LISTS inner)
    _irgraph_equip_archives("${each}")
  endforeach()
endfunction()

function(_irgraph_note_fortran)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(languages MATCHES "Fortran")
    message(STATUS "pcc: Fortran sources get no threads: pcc parallelizes only C and C++")
  endif()
endfunction()

get_property(_irgraph_done GLOBAL PROPERTY _irgraph_deferred)
get_property(_irgraph_trying GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT _irgraph_done AND NOT _irgraph_trying)
  set_property(GLOBAL PROPERTY _irgraph_deferred ON)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}"
                 CALL _irgraph_equip_archives "${CMAKE_SOURCE_DIR}")
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _irgraph_note_fortran)
endif()
