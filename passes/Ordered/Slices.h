#pragma once

#include "Ordered/Regularity.h"
#include "Ordered/Sparse.h"
#include "Ordered/Tracks.h"

namespace pcc::ordered {

/// A loop as four stages: what each runs, and what it takes from the logs of earlier ones.
///
/// Promises: if it throws no obstacle, the stages do together what the hot paths do, whenever the
///           pairs of tracks stay apart.
class Slices {
public:
  Slices(HotPaths &Paths, const llvm::Loop &Source, bool Predicts);

  bool runs(int Stage, const llvm::Value *I) const { return Runs[Stage][Needs.numberOf(I)]; }
  bool reads(int Stage, const llvm::Value *I) const { return Reads[Stage][Needs.numberOf(I)]; }
  bool isEmpty(int Stage) const { return Runs[Stage].none(); }
  /// Whether it runs only for the floating-point flags that it may raise.
  bool isUnused(const llvm::Value *I) const { return Unused.contains(I); }
  /// Whether it may set errno.
  static bool mayFail(llvm::Instruction &I);
  const Tracks &tracks() const { return *Checks; }

  /// Null unless L is such a loop, and its later stage runs it.
  const SparseLoop *sparse(const llvm::Loop *L) const;

  Iteration Copy;
  Analyses Known;
  Locals Own;
  Memory Shared;
  Dependences Needs;
  Frequencies Usual;
  std::optional<Regularity> Regular; ///< If so, an inspector allows the body to write in place.
  Staging Stages;
  bool SetsErrno;
  llvm::MapVector<const llvm::Loop *, SparseLoop> Sparse;

private:
  void addRoots();
  bool leavesAllToBody() const;
  void run(int Stage, llvm::Instruction &I);
  void need(int Stage, llvm::Value *V);
  void reach(int Stage, const llvm::BasicBlock *Block);
  void close();
  SparseLoop *skipping(int Stage, const llvm::Instruction &I);
  bool isWorthRepeating(const llvm::Instruction &I) const;

  std::array<llvm::BitVector, __pcc_stages> Runs, Reads;
  llvm::SmallVector<std::pair<int, llvm::Instruction *>> Pending;
  llvm::SmallPtrSet<const llvm::Value *, 4> Unused;
  std::optional<Tracks> Checks;
};

/// Whether it is `fmax` or `fmin`, whose choice between two zeros depends on the code around it.
bool mayTie(const llvm::Instruction &I);
llvm::Value *isTie(llvm::IRBuilderBase &Builder, llvm::Instruction &Extremum);

} // namespace pcc::ordered
