# Clang's own symbols come from the compiler that loads the plugin.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(pcc-sites MODULE ${sources})
target_link_libraries(pcc-sites PRIVATE pcc-llvm pcc-records)
target_include_directories(pcc-sites PRIVATE ${PROJECT_SOURCE_DIR}/passes)
# Every source here starts with these, so none includes them again.
target_precompile_headers(pcc-sites PRIVATE
  <clang/AST/AST.h> <clang/AST/ASTLambda.h> <clang/AST/Attr.h> <clang/AST/DynamicRecursiveASTVisitor.h>
  <clang/Lex/Preprocessor.h> <llvm/IR/Module.h> <llvm/Support/JSON.h> <llvm/Support/SaveAndRestore.h>)
set_target_properties(pcc-sites PROPERTIES PREFIX "" OUTPUT_NAME PccSites-${PCC_LLVM_MAJOR})
install(TARGETS pcc-sites DESTINATION ${PCC_INSTALL_DIR})
