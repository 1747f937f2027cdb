add_library(pcc-runtime STATIC admission.c blocks.c buffers.c claims.c division.c region.c scan.c)
target_sources(pcc-runtime PRIVATE capacity.c ledger.c samples.c stats.c trials.c)
target_sources(pcc-runtime PRIVATE nest_guard.c nest_phases.c offload.c)
target_sources(pcc-runtime PRIVATE handlers.c holder.c places.c pool.c settings.c stacks.c thread_state.c)
target_sources(pcc-runtime PRIVATE aliasing.c clocks.c elf_tables.c files.c memory.c program.c)
set_target_properties(pcc-runtime PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
# Binding a function at its first call would take kilobytes of a stack that may be small.
target_compile_options(pcc-runtime PRIVATE -O2 -fno-plt -fno-builtin-bcmp -fcf-protection)
# After an array of over 2 GB in the program's `.bss`, code could not reach variables of ours.
target_compile_options(pcc-runtime PRIVATE -fno-zero-initialized-in-bss)
target_compile_definitions(pcc-runtime PRIVATE _GNU_SOURCE)
install(TARGETS pcc-runtime DESTINATION ${PCC_INSTALL_DIR})
install(FILES pcc_device.h pcc_nest.h pcc_offload.h pcc_region.h DESTINATION ${PCC_INSTALL_DIR})
install(FILES pcc_no_direct_mode.h DESTINATION ${PCC_INSTALL_DIR})

# For links that have no C library.
add_library(pcc-serial STATIC division.c without_libc.c)
add_library(pcc-bytes STATIC bytes.c)
foreach(library pcc-serial pcc-bytes)
  set_target_properties(${library} PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
  target_compile_options(${library} PRIVATE -O2 -ffreestanding -fno-stack-protector -fcf-protection)
  install(TARGETS ${library} DESTINATION ${PCC_INSTALL_DIR})
endforeach()

# The run-time library as one object, for users' static libraries. It is weak, as a link may take in several.
add_custom_command(
  OUTPUT pcc-runtime.o DEPENDS pcc-runtime
  COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:pcc-runtime> -o pcc-runtime.o
  COMMAND ${PCC_LLVM_PREFIX}/bin/llvm-objcopy --weaken pcc-runtime.o)
add_custom_target(pcc-runtime-object ALL DEPENDS pcc-runtime.o)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pcc-runtime.o DESTINATION ${PCC_INSTALL_DIR})
