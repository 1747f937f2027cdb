/// Lists the loops of a translation unit for `irgraph.facts.sites`, which documents the fields.
///
/// Promises: one record for each loop statement outside system headers, and one more for each of
///           its instantiations. A record with no obstacle can be copied into an OpenMP region.
/// Never:    changes the AST, or judges whether iterations are independent.
#pragma once

#include "Reasons.h"
#include "Trace.h"

#include "clang/AST/Mangle.h"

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
  /// `[begin, end, line, column]` of a stretch of text that generated code copies.
  json::Array part(clang::SourceLocation From, clang::SourceLocation To) const;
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
/// Whether one of those passes the test.
bool anyStatement(const clang::Stmt *S, llvm::function_ref<bool(const clang::Stmt &)> Holds);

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

/// Each says which limit was passed, in words that follow "foo.c is built without threads: ".
std::optional<std::string> passedLimit(const Unit &U);
std::optional<std::string> passedLimit(const clang::FunctionDecl &Function,
                                       llvm::function_ref<bool(const clang::Stmt &)> IsLoop);

/// Whether a function must stay `constexpr`, as one with a region cannot. A lambda is `constexpr`
/// whenever it can be, which matters only if it says so, or if clang may call it while compiling.
bool mustStayConstexpr(Unit &U, const clang::FunctionDecl &Function);

/// If the statement is a `for` whose body is just another, and both headers can be evaluated again
/// with no effect but on their counters, sets `perfect` to the variables that they name. The inner
/// counter is among them only if its first value depends on it.
void describePerfectNest(const clang::Stmt &Statement, const FunctionFacts &Owner,
                         json::Object &Record);

/// The names of the functions that the program uses and that only <math.h> or <complex.h> declares.
/// IR cannot tell libm's `sincos` or `y0` from one that another file of the program defines.
json::Array listMathFunctions(clang::ASTContext &AST);

/// Whether other translation units may hold the same function. Its types and static variables are
/// numbered in their symbols, and a copy would shift the numbers here but not there.
bool isSharedBetweenUnits(const clang::FunctionDecl &Function);

/// Says so if the program could tell the types of one copy from those of another.
std::optional<Obstacle> checkLocalTypes(Unit &U, const Loop &L);

/// Each update's record, by the place where its target names the variable that it starts from.
using Updates = llvm::MapVector<clang::SourceLocation, json::Value>;

Updates findUpdates(const Unit &U, const Loop &L);

} // namespace pcc
