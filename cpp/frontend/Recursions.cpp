#include "Recursions.h"
#include "AlgorithmCalls.h"

using namespace clang;

namespace pcc {

static bool isCallOf(const Stmt &S, const FunctionDecl &Function) {
  const auto *Call = dyn_cast<CallExpr>(&S);
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  return Callee && Callee->getCanonicalDecl() == Function.getCanonicalDecl();
}

static bool callsItselfRepeatedly(const FunctionDecl &Function) {
  // Only a function that is named somewhere can call itself.
  if (!Function.isReferenced() || Function.isConsteval())
    return false;
  auto IsRecursive = [&](const Stmt &S) { return isCallOf(S, Function); };
  auto Repeats = [&](const Stmt &S) {
    return isa<ForStmt, CXXForRangeStmt, WhileStmt, DoStmt>(S) && anyStatement(&S, IsRecursive);
  };
  int Calls = 0;
  forEachStatement(Function.getBody(), [&](const Stmt &S) { Calls += IsRecursive(S); });
  return Calls > 1 || (Calls && anyStatement(Function.getBody(), Repeats));
}

static json::Object recordOf(Unit &U, SourceRange Text, const std::string &Name,
                             const FunctionDecl &Function, bool IsOptedOut) {
  SourceLocation Place = U.SM.getExpansionLoc(Text.getBegin());
  return json::Object{{"file", U.fileIndex(Place)},
                      {"begin", U.SM.getFileOffset(Place)},
                      {"line", U.SM.getSpellingLineNumber(Place)},
                      {"last_line", U.SM.getExpansionLineNumber(Text.getEnd())},
                      {"position", U.position(Place)},
                      {"defined_on", U.SM.getPresumedLineNumber(Function.getLocation())},
                      {"function", bytes(Name)},
                      {"opted_out", IsOptedOut}};
}

void listRecursion(Unit &U, const FunctionDecl &Function, json::Array &Recursions) {
  if (!callsItselfRepeatedly(Function))
    return;
  auto IsMarked = [&](const auto &Code) {
    return U.Seen.markAt(Code.getBeginLoc()) == Mark::Serial;
  };
  Recursions.push_back(recordOf(U, {Function.getLocation(), Function.getEndLoc()},
                                Function.getNameAsString(), Function,
                                IsMarked(Function) || anyStatement(Function.getBody(), IsMarked)));
}

/// The recursive function of the library that is fewest calls away.
static const FunctionDecl *nearestRecursion(const FunctionDecl &Start) {
  llvm::SmallSetVector<const FunctionDecl *, 16> Reached;
  Reached.insert(&Start);
  for (size_t Next = 0; Next < Reached.size(); ++Next) {
    const FunctionDecl *Function = Reached[Next]->getDefinition();
    if (!Function || !isInStd(*Function))
      continue;
    if (callsItselfRepeatedly(*Function))
      return Function;
    forEachStatement(Function->getBody(), [&](const Stmt &S) {
      if (const auto *Call = dyn_cast<CallExpr>(&S); Call && Call->getDirectCallee())
        Reached.insert(Call->getDirectCallee());
    });
  }
  return nullptr;
}

/// Of what the iterator leads to, or 0 if that is not plain to see.
static int64_t elementBytes(ASTContext &AST, QualType Iterator) {
  QualType Element = Iterator->getPointeeType();
  if (const CXXRecordDecl *Class = Iterator->getAsCXXRecordDecl())
    if (const auto *Named =
            Class->lookup(&AST.Idents.get("value_type")).find_first<TypedefNameDecl>())
      Element = Named->getUnderlyingType();
  return Element.isNull() || Element->isIncompleteType()
             ? 0
             : AST.getTypeSizeInChars(Element).getQuantity();
}

void listSort(Unit &U, const Stmt &S, bool IsOptedOut, json::Array &Recursions) {
  const NamedDecl *Named = standardCallee(S);
  const FunctionDecl *Function = Named && Named->getName() == "sort"
                                     ? nearestRecursion(*cast<CallExpr>(S).getDirectCallee())
                                     : nullptr;
  if (!Function)
    return;
  json::Object Record = recordOf(U, S.getSourceRange(), standardName(*Named), *Function,
                                 IsOptedOut || U.Seen.markAt(S.getBeginLoc()) == Mark::Serial);
  Record["symbol"] = bytes(U.symbols(*Function).front());
  if (!Function->param_empty())
    Record["element_bytes"] = elementBytes(U.AST, Function->getParamDecl(0)->getType());
  Recursions.push_back(std::move(Record));
}

} // namespace pcc
