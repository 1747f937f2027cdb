/// A function cut into computational units, with its accesses to memory in order.

#pragma once

#include "IRUtils.h"
#include "Peg.h"

namespace pcc::peg {

/// The operator of `x = x op y`.
enum class Combiner { None, Sum, Product, And, Or, Xor, Choice };

/// A computational unit, a loop with the instructions that control it, or a function.
struct Unit {
  Peg::Node Shown;
  const Unit *Parent = nullptr;
  const llvm::Loop *Of = nullptr; ///< If it is a loop.
  std::vector<unsigned> Statements = {};
};

/// An access, or with `Callee` set, a call of a function whose body is known.
struct Reference {
  llvm::Instruction *At;
  Unit *In;
  llvm::Function *Callee = nullptr;
  llvm::Use *Pointer = nullptr, *Bytes = nullptr; ///< `Bytes` is for memcpy and memset.
  bool Writes = false;
  bool Direct = false; ///< Of a variable by its name.
  Combiner Updates = Combiner::None;
  bool Leaks = false; ///< The update's old or new value has another use, as in `a[n++]`.
  /// Of an enclosing loop's counter, or a parameter that never changes. The nesting says where
  /// its value comes from, so it has no edge.
  bool Implied = false;
  std::string Variable = {};
};

struct Body {
  llvm::Function *F;
  llvm::DominatorTree Dominators;
  llvm::LoopInfo Loops;
  std::vector<llvm::BasicBlock *> Order; ///< Each block after those that lead to it.

  std::deque<Unit> Units; ///< The function first, and parents before their children.
  llvm::DenseMap<const llvm::Loop *, Unit *> LoopUnits;
  llvm::DenseMap<const llvm::BasicBlock *, Unit *> Branches; ///< Whose branch ends the block.
  std::vector<Reference> References;
  std::vector<std::string> Statements;
  std::vector<std::pair<unsigned, unsigned>> Flows;

  llvm::DenseMap<const llvm::Value *, std::string> Names;
  llvm::DenseMap<const llvm::Value *, const llvm::BasicBlock *> DeclaredIn;
  /// The variables that a loop steps by a fixed amount: Counter or Induction.
  std::map<std::pair<const llvm::Loop *, const llvm::Value *>, Peg::Role> Stepped;

  std::string nameOf(const llvm::Value *Storage) const;
};

/// Rewrites F, which must be a private copy. Every load and store stays, but the users of integer
/// and pointer variables get their values in SSA form.
std::unique_ptr<Body> readBody(llvm::Function &F);

/// Fills in the units, references, statements and flows. Before the change to SSA form.
void cutIntoUnits(Body &B);

/// Sets `Updates` on the loads and stores that have the shape of a reduction.
void markUpdates(Body &B);

/// An instruction without its names and constants, as inst2vec has it.
std::string normalise(const llvm::Instruction &I);
unsigned traitsOf(const llvm::Instruction &I);
/// Whether it belongs to the C++ standard library.
bool isLibraryFunction(const llvm::Function &F);

/// The block that tests whether the loop goes on; null if it is left only from its middle.
llvm::BasicBlock *testOf(const llvm::Loop &L);
/// If V differs by a fixed amount from a phi of L's header, the values from V back to that phi.
llvm::SmallVector<const llvm::Value *> stepsTo(const llvm::Value *V, const llvm::Loop &L);
/// Whether the block runs in every iteration of L, or without L, in every call.
bool alwaysRuns(const Body &B, const llvm::BasicBlock *Block, const llvm::Loop *L);

} // namespace pcc::peg
