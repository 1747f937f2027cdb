#pragma once

#include "Legality/Memory/Accesses.h"

namespace pcc {

/// Throughput after optimisation, in which address arithmetic is free.
unsigned quarterCycles(const llvm::Instruction &I);

/// Inspectors run on one thread, so they may take only a small share of the time.
constexpr Int WorkPerOverhead = 4;

/// SAMPLED_WORK_CYCLES in irgraph/plan/plans.py.
constexpr double LeastCyclesPerEntry = 10000;
/// Whether that many cycles, in a whole run of the program, can repay starting the workers.
bool repaysWorkers(double Cycles);

/// Rough cycle counts. They decide nothing about legality.
class Cost {
public:
  /// `Guess` stands in for a trip count that is not known. Without `AtRunTime`, which makes an
  /// expression safe to evaluate, every estimate is a constant.
  Cost(LoopContext &Q, Int Guess, std::function<Expr(Expr)> AtRunTime = {})
      : Q(Q), Guess(Guess), AtRunTime(std::move(AtRunTime)) {}

  /// A loop's trip count, with the counters around it half-way.
  Expr trips(const llvm::Loop &L);
  Expr iteration(const llvm::Loop &L);
  Expr work() { return trips(Q.Where.loop()) * iteration(Q.Where.loop()); }
  Expr inspection();
  /// Of the inspectors, and of clearing and combining buffers of a fixed size.
  Expr overhead();

private:
  Expr points(const Sweep &Over);

  LoopContext &Q;
  Int Guess;
  std::function<Expr(Expr)> AtRunTime;
};

/// These add to a shape what may rule out a gain. The first needs no legal loop; the second adds
/// `too_small`, `guessed` and `called_from` as well.
double addMostCycles(LoopContext &Q, llvm::json::Object &Shape);
void addLimits(LoopContext &Q, llvm::json::Object &Shape);

/// The scans that the guard runs.
llvm::SmallSetVector<const Scan *, 4> scansInUse(const Threading &Plan);

} // namespace pcc
