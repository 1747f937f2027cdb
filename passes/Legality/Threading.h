/// How a loop may run on threads. irgraph/facts/verdicts.py defines what each part means.

#pragma once

#include "Legality/Symbolic/Evaluator.h"

namespace pcc {

struct Scalar {
  enum class Role { Induction, Private, LastWritten, Reduction, Extremum, Cursor };
  Role Is;
  llvm::SmallVector<const Slot *, 1> Slots; ///< The extremum or the witness comes first.
  llvm::StringRef Operator = "";            ///< The combiner or the comparison.
  Expr Step = {};
  bool KeepLast = false;
  bool Unsigned = false;
  std::optional<Int> Unwritten = {};
};

struct Buffer {
  const Variable *Of;
  std::optional<Int> PointerOffset;
  Expr Low = {}, High = {};
  bool CopyIn = false;
  llvm::Type *Element = nullptr; ///< Set for a reduction.
  llvm::StringRef Combiner = "";
  bool InContext = false;  ///< `PointerOffset` is in the struct that the variable points to.
  bool Redirected = false; ///< Callees name the variable.
  bool Supposed = false;   ///< Nothing proves that it is scratch space.
  std::optional<Obstacle> Shown = {}; ///< The dependence that there is without the copy.
};

/// How to count a loop ahead of time, by following its cursor as the loop would.
struct Walk {
  const Slot *Cursor;
  Expr Here; ///< Stands for the cursor in the next two.
  Expr Stays, Next;
  Expr Length;
  llvm::SmallVector<llvm::LoadInst *> Reads;
};

/// The points that an inspector visits.
struct Sweep {
  struct Level {
    const llvm::Loop *Of;
    Expr Trips;
  };
  llvm::SmallVector<Level, 2> Nest;
  Expr When = 1;

  bool visitsSamePoints(const Sweep &Other) const {
    return When == Other.When && llvm::equal(Nest, Other.Nest, [](const Level &A, const Level &B) {
             return A.Trips == B.Trips;
           });
  }
};

struct Scan {
  Sweep Over;
  Expr Value;
};

struct Claim {
  Sweep Over;
  Expr Low, High;
  bool Owned, Writes;
  Expr Owner = {}; ///< If it is owned, but not by the iteration.
};

struct Threading {
  std::vector<Scalar> Scalars;
  std::vector<Buffer> Buffers;
  std::vector<Expr> Requirements;
  std::map<Expr, std::string> Overlaps; ///< What the failure of an overlap test means.
  std::vector<Expr> ClaimedWrites;      ///< The bases of the written claims.
  std::deque<Scan> Scans;               ///< Temporaries point at these; only those in use are run.
  std::vector<Claim> Claims;
  std::vector<Expr> MayBeErrno; ///< Pointers that must not be the address of the caller's errno.
  /// What to report if the inspectors turn out too dear.
  std::optional<Obstacle> IfCostly;
  /// A variable's last value is dropped for a reason that a failing guard would void.
  bool DropsOnTrust = false;
  const llvm::Loop *Tiled = nullptr; ///< The columns of a pipeline that may run in tiles.
};

/// What the steps of one attempt at one loop share.
struct LoopContext {
  const Region &Where;
  Solver &Solve;
  Evaluator &Values;
  bool ReorderFloats;
  const Walk *Walked = nullptr;
  bool GuardMayFail = false; ///< As an earlier attempt has found.
  Threading Result = {};
  std::set<std::pair<Expr, Int>> Worthwhile =
      {};                                      ///< Guards already weighed, and at how many trips.
  llvm::SmallVector<Expr> CoverageGuards = {}; ///< Required so that scratch space is filled.

  bool isOptimistic() const { return Where.program().isOptimistic(); }
  bool diagnoses() const { return Where.program().diagnoses(); }
  void refuse(const Obstacle &Why) const { Where.program().refuse(Why); }

  void require(Expr Condition) {
    auto Implies = [](Expr A, Expr B) {
      return A == B || (A->Kind == Op::NonNegative && B->Kind == Op::NonNegative &&
                        le(A->Operands[0], B->Operands[0]) == 1);
    };
    for (Expr Part : conjuncts(Condition))
      if (llvm::none_of(Result.Requirements, [&](Expr Old) { return Implies(Old, Part); })) {
        llvm::erase_if(Result.Requirements, [&](Expr Old) { return Implies(Part, Old); });
        Result.Requirements.push_back(Part);
      }
  }

  /// Whether a guard can hold when the loop has `Trips` iterations, or all that it can have, and
  /// something `Happens`. A guard that only short or empty loops pass is a dependence in disguise.
  bool worthGuarding(Expr Guard, Int Trips, Expr Happens = 1) {
    Expr All = Values.outermost().Trips;
    Expr Long = allOf({le(std::min(Trips, All->High), All), Happens});
    for (llvm::CallInst *Hint : Where.surroundings())
      if (Expr Likely = allOf({Long, Values.condition(Hint->getArgOperand(0))});
          Solve.possible(Likely))
        Long = Likely;
    return Solve.possible(allOf({Guard, Long}));
  }
};

/// Orders a plan's checks so that each reads only what the serial loop would, and writes the plan
/// as irgraph/facts/reading.py reads it. Throws an obstacle if a check cannot be made.
llvm::json::Object encodeThreading(LoopContext &Q);

/// The file's name is in hexadecimal, as it need not be text.
llvm::json::Value encodePlace(const llvm::DILocation &Place);

llvm::json::Value encodeObstacle(const Obstacle &Why);
llvm::json::Value encodeVariable(const Region &Where, const Variable &V);

/// Gives every slot a role under which iterations do not depend on it, or throws an obstacle.
void classifyScalars(LoopContext &Q);

/// Whether the loop need not leave its last value in V, given a proof from `Grounds` that no
/// iteration reads what an earlier one wrote.
bool mayDropLastValue(LoopContext &Q, const Variable &V, llvm::ArrayRef<Expr> Grounds);

/// The combiner with which I folds something into its operand `Accumulator`: "" if it only
/// converts it and keeps its `Bits`, and nothing if it does anything else.
std::optional<llvm::StringRef> accumulation(llvm::Instruction &I, const llvm::Value *Accumulator,
                                            unsigned Bits);

/// Recognises a slot that only gathers a result. Throws if only its rounding stands in the way.
std::optional<Scalar> asReduction(LoopContext &Q, const Slot &S);

} // namespace pcc
