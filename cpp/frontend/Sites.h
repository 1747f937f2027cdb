/// Lists the loops of a translation unit for `irgraph.facts.sites`, which documents the fields.
///
/// Promises: one record for each loop statement outside system headers, and one more for each of
///           its instantiations. A record with no obstacle can be copied into an OpenMP region.
/// Never:    changes the AST, or judges whether iterations are independent.
#ifndef PCC_FRONTEND_SITES_H
#define PCC_FRONTEND_SITES_H

#include "Reasons.h"
#include "Trace.h"

#include "clang/AST/AST.h"
#include "clang/AST/Mangle.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/JSON.h"

#include <optional>

namespace clang {
class CodeGenOptions;
}

namespace pcc {

namespace json = llvm::json;

/// JSON holds only Unicode, so each byte travels as the code point of the same number.
std::string bytes(llvm::StringRef Raw);

struct Loop;

/// What the records of one translation unit share.
class Unit {
public:
  Unit(clang::ASTContext &AST, clang::Preprocessor &PP, const Trace &Seen);

  /// The index, in the list of files, of the one that holds a file location.
  unsigned fileIndex(clang::SourceLocation Loc);
  json::Array files() const;
  /// `[file, line, column]` as debug information has it.
  json::Array position(clang::SourceLocation Loc) const;
  /// Whether generated code at `Loc` cannot use a word, since a macro would change it or it is
  /// poisoned.
  bool isRedefined(llvm::StringRef Word, clang::SourceLocation Loc, bool BeforeParenthesis) const;
  /// The names in the IR of a function or of a variable with static storage.
  std::vector<std::string> symbols(const clang::NamedDecl &D);

  clang::ASTContext &AST;
  clang::Preprocessor &PP;
  const clang::SourceManager &SM;
  const Trace &Seen;

  /// Globals that code can reach without naming them: through an alias, or a constant address.
  llvm::DenseSet<const clang::Decl *> Pinned;
  llvm::StringSet<> PinnedSymbols;
  /// Functions that may be inlined into one with its own instruction set, as a region is not.
  llvm::DenseSet<const clang::Decl *> Retargeted;
  /// Lambdas in an alias template or a default template argument: each use makes a new type.
  llvm::SmallVector<clang::SourceLocation> GenerativeLambdas;
  /// Filled in when first needed: see LocalTypes.cpp and ConstantEvaluation.cpp.
  std::optional<llvm::DenseSet<clang::SourceLocation>> IdentifiedTypes;
  std::optional<llvm::DenseSet<const clang::Decl *>> ConstantCallees;
  /// Whether a loop with no other inside or beside it gets a tree too, as a device needs.
  bool LoneNests = false;
  /// If set, it is called for each loop with no obstacle.
  llvm::function_ref<void(const Loop &)> OnLoop;

private:
  std::unique_ptr<clang::MangleContext> Mangler;
  llvm::MapVector<const clang::FileEntry *, clang::FileID> Files;
};

struct Obstacle {
  Reason Code;
  clang::SourceLocation Place = {};
  std::string Subject = {};
};

/// How the code uses an lvalue. `Index` reads a pointer only to read or write an element.
enum class Use { Discard, Index, Read, Write, Escape };

/// What a whole function does with its variables and labels.
struct FunctionFacts {
  explicit FunctionFacts(const clang::FunctionDecl &Function);

  const clang::FunctionDecl &Function;
  /// Variables whose address is taken, and those whose value may live on in another variable.
  llvm::DenseSet<const clang::ValueDecl *> Escaped, Copied;
  llvm::DenseMap<const clang::LabelDecl *, unsigned> Jumps;
  /// From each `goto` and `switch` to its labels.
  llvm::SmallVector<clang::SourceRange> Leaps;
  llvm::StringSet<> LocalNames;
};

/// A loop statement in one function, or in one instantiation of it.
struct Loop {
  const clang::Stmt &Statement;
  const FunctionFacts &Owner;
  const clang::AttributedStmt *Attributes;
  bool InOpenMP;
  /// The keyword of this loop or of one around it, if that is marked `serial`.
  clang::SourceLocation OptedOut;

  /// The condition, increment and body: the parts that are copied into the region.
  llvm::SmallVector<const clang::Stmt *, 4> repeatedParts() const;
};

/// Calls `Visit` on a statement and on all that is written inside it.
void forEachStatement(const clang::Stmt *S, llvm::function_ref<void(const clang::Stmt &)> Visit);

/// The code that runs as part of a statement without being its child: a default argument, a default
/// member initialiser, or what fills the rest of an array.
const clang::Expr *impliedCode(const clang::Stmt &S);

/// Calls `Visit` on each name in `Root`, which is itself used as `Outer`.
void forEachUse(const clang::Stmt *Root, Use Outer,
                llvm::function_ref<void(const clang::DeclRefExpr &, Use)> Visit);

/// Fills in the unit's `Pinned`, `PinnedSymbols`, `Retargeted` and `GenerativeLambdas`.
void survey(Unit &U);

/// Each adds its fields to the loop's record, or says why the loop cannot be rewritten.
std::optional<Obstacle> describeLayout(Unit &U, const Loop &L, json::Object &Record);
std::optional<Obstacle> describeControl(Unit &U, const Loop &L, json::Object &Record);
std::optional<Obstacle> describeVariables(Unit &U, const Loop &L, json::Object &Record);

/// Whether a loop of unknown length computes nothing, and touches no floating-point number.
bool isBookkeeping(const clang::Stmt &Loop, const clang::ASTContext &AST);

/// Adds the place and extent of each access and call in a function.
void listAccesses(Unit &U, const clang::FunctionDecl &Function, json::Array &Accesses);

json::Object listSites(Unit &U);
/// The same, with the facts that only `irgraph annotate` needs.
json::Object listSitesForAnnotate(Unit &U);

/// Makes `#pragma pcc_omp` an OpenMP directive in which no macro is expanded.
void addRegionPragma(clang::Preprocessor &PP);
/// Keeps clang from warning of `#pragma pcc`, which the trace reads.
void acceptMarks(clang::Preprocessor &PP);
/// Makes `#pragma omp` do nothing and its attributes seem unknown, although OpenMP is on.
void silenceOpenMPPragmas(clang::Preprocessor &PP, clang::LangOptions &Language);
/// Makes the pointers that a region passes to `__pcc_unaliased` `restrict` in it.
void keepRestrict(clang::CodeGenOptions &Options);

} // namespace pcc

#endif
