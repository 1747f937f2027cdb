file(GLOB hosted CONFIGURE_DEPENDS threads/*.c ordered/*.c ordered/*.cpp tasks/*.c offload/*.c)
list(FILTER hosted EXCLUDE REGEX "/(bytes|without_libc)\\.c$")
add_library(pcc-runtime STATIC ${hosted})
target_include_directories(pcc-runtime PRIVATE threads)
set_target_properties(pcc-runtime PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
# Binding a function at its first call would take kilobytes of a stack that may be small.
target_compile_options(pcc-runtime PRIVATE -O2 -fno-plt -fno-builtin-bcmp -fcf-protection)
# After an array of over 2 GB in the program's `.bss`, code could not reach variables of ours.
target_compile_options(pcc-runtime PRIVATE -fno-zero-initialized-in-bss)
target_compile_definitions(pcc-runtime PRIVATE _GNU_SOURCE)
set_source_files_properties(ordered/iostreams.cpp PROPERTIES COMPILE_OPTIONS
                            "-fno-access-control;-fno-exceptions;-Wno-invalid-offsetof")
install(TARGETS pcc-runtime DESTINATION ${PCC_INSTALL_DIR})
install(FILES offload/pcc_device.h offload/pcc_offload.h threads/pcc_nest.h threads/pcc_region.h
              threads/pcc_no_direct_mode.h threads/pcc_ordered.h DESTINATION ${PCC_INSTALL_DIR})

# For links that have no C library.
add_library(pcc-serial STATIC threads/arithmetic.c threads/without_libc.c)
add_library(pcc-bytes STATIC threads/bytes.c)
foreach(library pcc-serial pcc-bytes)
  set_target_properties(${library} PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
  target_compile_options(${library} PRIVATE -O2 -ffreestanding -fno-stack-protector -fcf-protection)
  target_include_directories(${library} PRIVATE offload threads)
  install(TARGETS ${library} DESTINATION ${PCC_INSTALL_DIR})
endforeach()

# The run-time library as one object, for users' static libraries. It is weak, as a link may take in several.
add_custom_command(
  OUTPUT pcc-runtime.o DEPENDS pcc-runtime
  COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:pcc-runtime> -o pcc-runtime.o
  COMMAND ${PCC_LLVM_PREFIX}/bin/llvm-objcopy --weaken pcc-runtime.o)
add_custom_target(pcc-runtime-object ALL DEPENDS pcc-runtime.o)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pcc-runtime.o DESTINATION ${PCC_INSTALL_DIR})
