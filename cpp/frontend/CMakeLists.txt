# Clang's own symbols come from the compiler that loads the plugin.
add_library(pcc-sites MODULE Accesses.cpp Layout.cpp Obstacles.cpp Plugin.cpp Pragmas.cpp
                             Restrict.cpp Sites.cpp Survey.cpp Trace.cpp Variables.cpp)
target_sources(pcc-sites PRIVATE ForkedAnalysis.cpp Handover.cpp Independence.cpp Perfect.cpp Screening.cpp Updates.cpp)
target_sources(pcc-sites PRIVATE Bookkeeping.cpp ConstantEvaluation.cpp Limits.cpp LocalTypes.cpp)
target_sources(pcc-sites PRIVATE Liveness.cpp NestCalls.cpp NestNames.cpp NestPlaces.cpp Nests.cpp NestValues.cpp)
target_sources(pcc-sites PRIVATE Annotate.cpp MathFunctions.cpp)
target_link_libraries(pcc-sites PRIVATE pcc-llvm)
target_include_directories(pcc-sites PRIVATE ${PROJECT_SOURCE_DIR}/passes)
target_precompile_headers(pcc-sites PRIVATE <clang/AST/AST.h> <clang/AST/Attr.h>
                          <clang/Lex/Preprocessor.h> <llvm/Support/JSON.h>)
set_target_properties(pcc-sites PROPERTIES PREFIX "" OUTPUT_NAME PccSites-${PCC_LLVM_MAJOR})
install(TARGETS pcc-sites DESTINATION ${PCC_INSTALL_DIR})
