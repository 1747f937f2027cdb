/// Writes plain arithmetic loop nests as trees for `irgraph.nests.syntax`, which defines the nodes.
///
/// Promises: printed back as C, a tree has the operations of the source, in the same order and
///           with the same conversions, so clang contracts and rounds it alike.
/// Never:    judges subscripts or dependences.
#ifndef PCC_SITES_NESTS_H
#define PCC_SITES_NESTS_H

#include "Sites.h"

#include "clang/Analysis/CFG.h"

namespace pcc {

/// Which of a function's locals may be read after a loop before they are assigned.
class Liveness {
public:
  explicit Liveness(const clang::FunctionDecl &Function) : Function(Function) {}
  bool isReadAfter(const clang::ForStmt &Loop, const clang::VarDecl &Variable);

private:
  const clang::FunctionDecl &Function;
  std::unique_ptr<clang::CFG> Graph;
  llvm::DenseMap<const clang::Stmt *, const clang::CFGBlock *> Exits;
  llvm::DenseSet<const clang::Decl *> InTypes;
};

/// Writes one nest. Anything that a tree cannot hold makes the whole nest fail.
class NestWriter {
public:
  NestWriter(Unit &U, const FunctionFacts &Owner, Liveness &Live)
      : U(U), Owner(Owner), Live(Live) {}

  /// On success, `Loops` lists the nest's loops.
  std::optional<json::Object> write(const clang::ForStmt &Root);
  llvm::SmallVector<const clang::ForStmt *> Loops;

private:
  /// An lvalue that is the same throughout the nest, unless the nest writes one of its holders.
  struct Place {
    const clang::VarDecl *Private = nullptr; ///< Set for a local that nothing points to.
    std::vector<std::string> Holders, Followed;
  };

  /// A pointer or reference declared in the nest. Its uses are written as its initialiser.
  struct Alias {
    const clang::Expr *Of;
    size_t AssignedBefore;
    unsigned Uses = 0;
  };

  struct Argument {
    json::Value Tree;
    unsigned Nodes;
  };

  // Nests.cpp
  void addLoopBody(llvm::ArrayRef<clang::Stmt *> Statements, json::Array &Body);
  void addStatement(const clang::Stmt *S, json::Array &Body);
  void addDeclaration(const clang::Decl &D, json::Array &Body);
  json::Value loop(const clang::ForStmt &For);
  json::Value assignment(const clang::Expr *E);
  json::Value fail();

  // NestValues.cpp
  json::Value value(const clang::Expr *E);
  json::Value operation(const clang::Expr &E);
  json::Value conversion(const clang::CastExpr &Cast);
  json::Value call(const clang::CallExpr &Call);
  json::Value inlined(const clang::CallExpr &Call, const clang::FunctionDecl &Callee);
  std::optional<json::Value> constant(const clang::Expr &E);
  std::string typeName(clang::QualType Type);
  void noteLine(clang::SourceLocation Loc);

  // NestPlaces.cpp
  json::Value location(const clang::Expr *E);
  json::Value element(const clang::Expr &E);
  std::optional<json::Value> containerSize(const clang::CallExpr &Call);
  const clang::Expr *withoutAlias(const clang::Expr *E);
  const clang::Expr *withoutOffsets(const clang::Expr *Pointer, json::Value &Index);
  bool findPlace(const clang::Expr *E, Place &Found);
  std::string text(const clang::Expr &E);
  std::string addVariable(const std::string &Text, const std::string &Type, const Place &Where);

  Unit &U;
  const FunctionFacts &Owner;
  Liveness &Live;
  bool Failed = false;
  unsigned Nodes = 0, Depth = 0;
  json::Object Variables;
  std::set<std::pair<std::string, unsigned>> Lines;
  llvm::SmallVector<const clang::VarDecl *> Assigned;
  llvm::DenseMap<const clang::Decl *, Alias> Aliases;
  /// The arguments of the small function that is being written in place of its call.
  const llvm::DenseMap<const clang::Decl *, Argument> *Arguments = nullptr;
};

/// What the tree calls a local.
std::string localKey(const clang::VarDecl &Variable);

/// Adds a tree for each outermost `for` loop that one can hold, to its record.
class NestFinder {
public:
  NestFinder(Unit &U, const FunctionFacts &Owner) : U(U), Owner(Owner), Live(Owner.Function) {}
  /// Call it on outer loops first. `Parent` is the statement that holds the loop.
  void describe(const clang::Stmt &Statement, const clang::Stmt *Parent, json::Object &Record);

private:
  Unit &U;
  const FunctionFacts &Owner;
  Liveness Live;
  llvm::DenseSet<const clang::Stmt *> Covered;
};

} // namespace pcc

#endif
