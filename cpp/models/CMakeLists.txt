# Loops stay as they are written, since a stage pays for each copy of an access.
set(options -O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -fno-stack-protector
            -U_FORTIFY_SOURCE -emit-llvm -fPIE "SHELL:-Xclang -mno-constructor-aliases")
file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
add_library(pcc-model-parts OBJECT ${sources})
target_include_directories(pcc-model-parts PRIVATE ../runtime/threads)
target_compile_options(pcc-model-parts PRIVATE ${options} -Wno-missing-field-initializers
                       $<$<COMPILE_LANGUAGE:C>:-fno-builtin-strlen -fno-builtin-strnlen>)
set_target_properties(pcc-model-parts PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET default)
set(parts $<TARGET_OBJECTS:pcc-model-parts>)

if(EXISTS ${PCC_LLVM_PREFIX}/include/c++/v1/string)
  add_library(pcc-model-libcxx OBJECT string.cpp)
  target_compile_options(pcc-model-libcxx PRIVATE ${options} -stdlib=libc++)
  set_target_properties(pcc-model-libcxx PROPERTIES CXX_VISIBILITY_PRESET default)
  list(APPEND parts $<TARGET_OBJECTS:pcc-model-libcxx>)
endif()

add_custom_command(OUTPUT models.bc DEPENDS ${parts} COMMAND_EXPAND_LISTS
                   COMMAND ${PCC_LLVM_PREFIX}/bin/llvm-link ${parts} -o models.bc)
add_custom_target(pcc-models DEPENDS models.bc)
add_dependencies(pcc-analyses pcc-models)
set_source_files_properties(${PROJECT_SOURCE_DIR}/passes/Ordered/Models.cpp
  TARGET_DIRECTORY pcc-analyses PROPERTIES OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/models.bc
  COMPILE_OPTIONS "--embed-dir=${CMAKE_CURRENT_BINARY_DIR};-Wno-c23-extensions")
