#include "Sites.h"

using namespace clang;

namespace pcc {

/// glibc declares all of libm in bits/mathcalls.h, bits/cmathcalls.h and bits/mathcalls-*.h.
static bool isFromHeader(const FunctionDecl &Function, const SourceManager &SM) {
  bool Found = false;
  for (const FunctionDecl *Each : Function.redecls()) {
    if (Each->isImplicit())
      continue;
    StringRef File = SM.getPresumedLoc(Each->getLocation()).getFilename();
    if (!File.ends_with("mathcalls.h") && !File.contains("bits/mathcalls-"))
      return false;
    Found = true;
  }
  return Found;
}

static void addFunctions(const DeclContext &Scope, ASTContext &AST, llvm::json::Array &Names) {
  for (const Decl *D : Scope.decls()) {
    if (const auto *Block = dyn_cast<LinkageSpecDecl>(D))
      addFunctions(*Block, AST, Names);
    const auto *Function = dyn_cast<FunctionDecl>(D);
    if (!Function || !Function->getIdentifier() || !Function->isReferenced())
      continue;
    // A built-in calls the function of its plain name, whoever has declared that.
    if (StringRef Name = Function->getName(); Name.consume_front("__builtin_")) {
      if (llvm::all_of(AST.getTranslationUnitDecl()->lookup(&AST.Idents.get(Name)),
                       [&](const NamedDecl *Plain) {
                         return Plain->getAsFunction() &&
                                isFromHeader(*Plain->getAsFunction(), AST.getSourceManager());
                       }))
        Names.push_back(Name.str());
    } else if (isFromHeader(*Function, AST.getSourceManager())) {
      Names.push_back(Name.str());
    }
  }
}

llvm::json::Array listMathFunctions(ASTContext &AST) {
  llvm::json::Array Names;
  addFunctions(*AST.getTranslationUnitDecl(), AST, Names);
  return Names;
}

} // namespace pcc
