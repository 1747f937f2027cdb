// Ties the debug position of each load, store and call to its source text, for remarks.
#include "Sites.h"

using namespace clang;

namespace pcc {

/// What a remark should quote for the instruction that has this expression's position.
static const Expr *quoted(const Expr &E) {
  if (const auto *Binary = dyn_cast<BinaryOperator>(&E))
    return Binary->isAssignmentOp() ? Binary->getLHS() : nullptr;
  if (const auto *Unary = dyn_cast<UnaryOperator>(&E)) {
    if (Unary->isIncrementDecrementOp())
      return Unary->getSubExpr();
    return Unary->getOpcode() == UO_Deref ? &E : nullptr;
  }
  return isa<ArraySubscriptExpr, MemberExpr, CallExpr, CXXConstructExpr, CXXNewExpr, CXXDeleteExpr,
             CXXThrowExpr, AtomicExpr, DeclRefExpr>(E)
             ? &E
             : nullptr;
}

void listAccesses(Unit &U, const FunctionDecl &Function, json::Array &Accesses) {
  // The outermost expression at a position comes first: `a[i][j]`, and not `a[i]` or `a`.
  llvm::DenseSet<SourceLocation> Listed;
  forEachStatement(Function.getBody(), [&](const Stmt &S) {
    const auto *E = dyn_cast<Expr>(&S);
    const Expr *Quote = E ? quoted(*E) : nullptr;
    if (!Quote || E->getExprLoc().isInvalid() || Quote->getSourceRange().isInvalid())
      return;
    SourceLocation Place = U.SM.getExpansionLoc(E->getExprLoc());
    CharSourceRange Range = Lexer::getAsCharRange(U.SM.getExpansionRange(Quote->getSourceRange()),
                                                  U.SM, U.AST.getLangOpts());
    if (Range.isInvalid() || !U.SM.isWrittenInSameFile(Place, Range.getBegin()) ||
        !U.SM.isWrittenInSameFile(Place, Range.getEnd()) || !Listed.insert(Place).second)
      return;
    Accesses.push_back(
        json::Array{U.position(Place), U.fileIndex(Place), U.SM.getSpellingLineNumber(Place),
                    U.SM.getFileOffset(Range.getBegin()), U.SM.getFileOffset(Range.getEnd())});
  });
}

} // namespace pcc
