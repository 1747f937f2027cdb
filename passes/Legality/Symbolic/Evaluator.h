#pragma once

#include "Legality/Region/Region.h"
#include "Legality/Symbolic/Solver.h"

namespace pcc {

/// An integer or pointer of w bits, as an expression that is equal to it modulo 2^w.
struct Symbol {
  Expr Value;
  bool FitsSigned = false, FitsUnsigned = false; ///< Equal outright, when read that way.
  Expr Base = {};                                ///< For a pointer, the term that it is made from.
};

struct Count {
  Expr Trips; ///< Exact if `Exact`, or else no fewer than there are.
  Expr Runs;  ///< Says that the loop's counter is less than `Trips`.
  Expr Stays; ///< The condition as the program tests it.
  Expr Also;  ///< The part of that condition which `Runs` leaves out.
  llvm::BasicBlock *Exiting;
  bool Exact;
};

/// Loads and loop headers about which an earlier attempt supposed too much.
using Distrusted = llvm::SmallPtrSet<const llvm::Value *, 8>;
/// Thrown after adding to the distrusted set: the analysis must start again.
struct StartAgain {};

/// Turns a region's values and control flow into expressions over its loops' counters.
///
/// It supposes that loads see memory which the loop does not write; `trustedLoads` lists them, and
/// the caller must check. Arithmetic that may wrap is proved not to, assumed not to, or modelled.
class Evaluator {
public:
  Evaluator(const Region &Where, Solver &Solve, Distrusted &Doubts)
      : Where(Where), Solve(Solve), Doubts(Doubts) {}

  /// These two come before any question.
  void define(llvm::Value *V, Symbol Meaning) { Symbols[V] = Meaning; }
  void defineTrips(Expr Trips) {
    Counts[&Where.loop()] =
        Count{Trips, lt(counter(0), Trips), 1, 1, Where.loop().getExitingBlock(), true};
  }

  Symbol symbol(llvm::Value *V);
  /// V as a number. A subscript may be assumed not to wrap, where other values may not.
  Expr number(llvm::Value *V, bool Signed, llvm::BasicBlock *At, bool Subscript = false);
  Expr condition(llvm::Value *V);
  /// What each iteration adds to a header's phi; null if that varies.
  Expr step(llvm::PHINode &Phi) { return growth(Phi).Value; }

  const Count *count(const llvm::Loop &L);
  /// When a block runs. Its parts are in the order in which the program tests them, and it leaves
  /// out the bound of the outermost counter.
  Expr domain(llvm::BasicBlock *Block);
  Expr instances(llvm::BasicBlock *Block) { return allOf({outermost().Runs, domain(Block)}); }
  /// When control comes to `Merge` from this predecessor, given that it passed Merge's dominator.
  Expr arrival(llvm::BasicBlock *From, llvm::BasicBlock *Merge);
  /// E as it is just after the loops that hold `From` but not `To` have ended; null if unknown.
  Expr afterLoops(Expr E, llvm::BasicBlock *From, llvm::BasicBlock *To);
  /// Throws `not-counted` if there is no exact count.
  const Count &outermost();

  /// An unknown that may take a new value each time that the block runs.
  Expr unknown(const void *Tag, const llvm::BasicBlock *At, Int Low, Int High) const;
  const llvm::SmallSetVector<llvm::LoadInst *, 16> &trustedLoads() const { return Trusted; }
  llvm::ArrayRef<llvm::LoadInst *> readersOf(Expr Load) { return Readers[Load->Operands[0]]; }
  /// Those that read all of its bytes.
  llvm::SmallVector<llvm::LoadInst *> wholeReadersOf(Expr Load);

  struct Occasion {
    Expr Possibly; ///< Safe to evaluate from left to right, if the loop has an iteration.
    bool Exact;    ///< If it holds, the event is sure to come.
  };
  /// An invariant condition without which the loop never makes this invariant load.
  Occasion reading(Expr Load);
  /// The tests in a domain that the loop does not change, and that a guard can always make.
  Expr sideOf(Expr Domain);

  struct Assumption {
    Expr Condition;
    bool Remote;          ///< Only numbers that no address space holds can break it.
    llvm::Value *Subject; ///< What it keeps from wrapping; null if it is about a loop's step.
  };
  /// In the order in which they must be checked. The first `countAssumptions` make Trips valid.
  llvm::ArrayRef<Assumption> assumptions() const { return Assumptions; }
  unsigned countAssumptions() const { return CountAssumptions; }

private:
  Symbol evaluate(llvm::Value *V);
  Symbol unknownValue(llvm::Value *V);
  Symbol loaded(llvm::LoadInst &Load);
  Symbol arithmetic(llvm::BinaryOperator &I);
  Symbol quotient(llvm::BinaryOperator &I);
  Symbol converted(llvm::CastInst &I);
  Symbol intrinsic(llvm::CallBase &Call);
  Symbol merged(llvm::PHINode &Phi);
  Expr offsetOf(llvm::GEPOperator &Step);
  Expr compared(llvm::ICmpInst &Compare);
  Expr fit(llvm::Value *V, Expr E, bool Signed, llvm::BasicBlock *At);
  bool ensureWithin(llvm::Value *Subject, Expr E, Int Least, Int Greatest, Expr Domain,
                    bool Insist);
  void assume(Assumption Assumed, Expr Domain);

  /// A sum of steps; FitsSigned says that none of them wraps.
  Symbol growth(llvm::PHINode &Phi);
  Symbol growthTo(llvm::Value *V, llvm::PHINode &Phi, llvm::DenseMap<llvm::Value *, Symbol> &Done);
  Symbol growthThrough(llvm::Instruction &I, llvm::PHINode &Phi,
                       llvm::DenseMap<llvm::Value *, Symbol> &Done);

  std::optional<Count> countAt(const llvm::Loop &L, llvm::BasicBlock *Exiting);
  Expr tripsUntil(Expr Test, const llvm::Loop &L, bool OnlyWayOut);
  Occasion reaching(Expr Domain) const;
  /// Whether each load in E is safe to make once the loop is reached, though it has no iteration.
  bool isReadOnEntry(Expr E, const llvm::Loop &L);
  /// As much of `sideOf` as can be had while loops are still being counted.
  Expr knownSideOf(Expr Domain) const;
  Expr known(llvm::BasicBlock *Block);
  Expr edge(llvm::BasicBlock *From, llvm::BasicBlock *To);
  Expr passage(llvm::BasicBlock *Block);
  llvm::BasicBlock *anchor(llvm::BasicBlock *Block) const;

  const Region &Where;
  Solver &Solve;
  Distrusted &Doubts;

  llvm::DenseMap<llvm::Value *, Symbol> Symbols, Growths;
  llvm::DenseMap<llvm::Value *, Expr> Conditions, Domains;
  llvm::SmallPtrSet<const llvm::Value *, 4> Growing, Circular;
  bool InSubscript = false;

  /// Bounds taken on trust while a loop is counted, and checked against the count afterwards.
  struct Hope {
    llvm::Value *Subject;
    Expr Value;
    Int Least, Greatest;
  };
  std::map<const llvm::Loop *, llvm::SmallVector<Hope>> Counting;
  std::map<const llvm::Loop *, std::optional<Count>> Counts;

  llvm::SmallSetVector<llvm::LoadInst *, 16> Trusted;
  std::map<Expr, llvm::SmallVector<llvm::LoadInst *, 2>> Readers;
  std::map<Expr, Expr> Sides;
  std::vector<Assumption> Assumptions;
  unsigned CountAssumptions = 0;
};

/// The S for which `Trips` is S(k + 1) - S(k) at outermost iteration k, as in a compressed sparse
/// matrix; null if there is none.
Expr rowStart(Expr Trips);

inline unsigned depthOf(const llvm::Loop &L) { return L.getLoopDepth() - 1; }
inline const Variable &variableAt(Expr Address) {
  return *static_cast<const Variable *>(Address->Tag);
}

} // namespace pcc
