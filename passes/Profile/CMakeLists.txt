pcc_pass_library(pcc-profile
  Description.cpp Effects.cpp Fingerprint.cpp Hooks.cpp Instrument.cpp Locals.cpp
  Outline.cpp Repeats.cpp)
target_include_directories(pcc-profile PRIVATE ${PROJECT_SOURCE_DIR}/cpp)
target_precompile_headers(pcc-profile PRIVATE ../Legality/Precompiled.h)
target_compile_options(pcc-profile PRIVATE -Wno-missing-designated-field-initializers)
