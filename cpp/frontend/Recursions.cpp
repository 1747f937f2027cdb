#include "Recursions.h"

using namespace clang;

namespace pcc {

static bool isCallOf(const Stmt &S, const FunctionDecl &Function) {
  const auto *Call = dyn_cast<CallExpr>(&S);
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  return Callee && Callee->getCanonicalDecl() == Function.getCanonicalDecl();
}

void listRecursion(Unit &U, const FunctionDecl &Function, json::Array &Recursions) {
  // Only a function that is named somewhere can call itself.
  if (!Function.isReferenced() || Function.isConsteval())
    return;
  auto IsRecursive = [&](const Stmt &S) { return isCallOf(S, Function); };
  auto Repeats = [&](const Stmt &S) {
    return isa<ForStmt, CXXForRangeStmt, WhileStmt, DoStmt>(S) && anyStatement(&S, IsRecursive);
  };
  int Calls = 0;
  forEachStatement(Function.getBody(), [&](const Stmt &S) { Calls += IsRecursive(S); });
  if (!Calls || (Calls == 1 && !anyStatement(Function.getBody(), Repeats)))
    return;
  auto IsMarked = [&](const auto &Code) {
    return U.Seen.markAt(Code.getBeginLoc()) == Mark::Serial;
  };
  SourceLocation Name = U.SM.getExpansionLoc(Function.getLocation());
  Recursions.push_back(json::Object{
      {"file", U.fileIndex(Name)},
      {"begin", U.SM.getFileOffset(Name)},
      {"line", U.SM.getSpellingLineNumber(Name)},
      {"position", U.position(Name)},
      {"function", bytes(Function.getNameAsString())},
      {"opted_out", IsMarked(Function) || anyStatement(Function.getBody(), IsMarked)}});
}

} // namespace pcc
