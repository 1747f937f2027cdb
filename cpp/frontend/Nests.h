/// Writes plain arithmetic loop nests as trees for `irgraph.legality.nests.syntax`, which defines
/// the nodes.
///
/// Promises: printed back as C, a tree has the operations of the source, in the same order and
///           with the same conversions, so clang contracts and rounds it alike.
/// Never:    judges subscripts or dependences.
#pragma once

#include "Sites.h"

#include "clang/Analysis/CFG.h"

#include <deque>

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
  llvm::DenseSet<const clang::Decl *> HiddenUses;
  llvm::DenseSet<const clang::Stmt *> Doubtful;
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
  static constexpr unsigned MostNodes = 4000, MostDepth = 80, MostFrames = 4;

  /// An lvalue that is the same throughout the nest, unless the nest writes one of its holders.
  struct Place {
    const clang::VarDecl *Private = nullptr; ///< Set for a local that nothing points to.
    std::vector<std::string> Holders, Followed;
    std::string Text; ///< Names it in front of the nest.
    /// Whether `Text` finds it by its offset, as it must what a callee names. A container or an
    /// array is then only the pointer or the byte that it starts with.
    bool ByOffset = false;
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

  /// A call that is being written as its callee's statement. `Object` and `Others` are the
  /// caller's expressions for `this` and for the parameters that are not numbers.
  struct Frame {
    const Frame *Caller = nullptr;
    unsigned Depth = 0, Conditions = 0;
    const clang::Expr *Object = nullptr;
    llvm::DenseMap<const clang::Decl *, Argument> Numbers;
    llvm::DenseMap<const clang::Decl *, const clang::Expr *> Others;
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
  std::optional<json::Value> constant(const clang::Expr &E);
  std::string typeName(clang::QualType Type);
  void noteLine(clang::SourceLocation Loc);

  // NestCalls.cpp
  json::Value call(const clang::CallExpr &Call);
  json::Value inlined(const clang::CallExpr &Call);
  json::Value storingCall(const clang::CallExpr &Call);
  json::Value rounded(clang::QualType Type, json::Value Inner);
  /// These move `Inside` into the callee, and return its statement or its result. Null if not.
  const clang::Stmt *enter(const clang::CallExpr &Call);
  const clang::Expr *enterResult(const clang::CallExpr &Call);

  // NestPlaces.cpp
  json::Value location(const clang::Expr *E);
  json::Value element(const clang::Expr &E);
  std::optional<json::Value> containerSize(const clang::CallExpr &Call);
  /// These two move `Inside` to where the expression that they return belongs.
  const clang::Expr *withoutAlias(const clang::Expr *E);
  const clang::Expr *withoutOffsets(const clang::Expr *Pointer, json::Value &Index);

  // NestNames.cpp
  bool findPlace(const clang::Expr *E, Place &Found);
  bool findVariable(const clang::DeclRefExpr &Reference, Place &Found);
  /// Returns the text of the address, if the pointer leads to a place.
  std::optional<std::string> follow(const clang::Expr *Pointer, Place &Found);
  std::string cell(clang::QualType Type, const std::string &Address, uint64_t Offset);
  std::string addressOf(const std::string &Lvalue) const;
  /// What the caller passed, if this names a parameter that is not a number.
  const clang::Expr *passedFor(const clang::Expr *E) const;
  std::string text(const clang::Expr &E);
  std::string methodCall(const std::string &Container, llvm::StringRef Method);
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
  unsigned Conditions = 0; ///< How many decide whether the expression at hand is evaluated.
  /// Arguments with an effect on errno or on flags, until the callee is seen to use them on every
  /// path.
  llvm::DenseSet<std::pair<const Frame *, const clang::Decl *>> Unevaluated;
  std::deque<Frame> Frames;
  const Frame *Inside = nullptr; ///< Where the expression at hand is: null in the nest itself.
};

bool isElement(const json::Value &Tree);
/// The expression without parentheses and added qualifiers, and the operand of such a conversion.
const clang::Expr *plain(const clang::Expr *E);
const clang::Expr *operandOf(const clang::Expr *E, clang::CastKind Kind);
const clang::FieldDecl *plainField(const clang::MemberExpr &Member);
/// `vector`, `span` or `array`, if the type is one of these as the standard library defines it.
llvm::StringRef containerName(clang::QualType Type);
/// Whether it subscripts such a container.
bool isContainerCell(const clang::Expr &E);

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
