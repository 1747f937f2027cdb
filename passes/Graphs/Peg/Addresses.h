/// Addresses as subscripts in the iteration numbers of loops, followed through calls.

#pragma once

#include "Bodies.h"
#include "Polynomial.h"

namespace pcc::peg {

/// The private copy of a module, whose functions are read when first needed.
class Program {
public:
  explicit Program(const llvm::Module &Original);
  llvm::Module &module() { return *Copy; }
  const Body &body(llvm::Function &F);

private:
  std::unique_ptr<llvm::Module> Copy;
  llvm::DenseMap<const llvm::Function *, std::unique_ptr<Body>> Bodies;
};

/// One call of a function, by its path from the function under study.
struct Frame {
  const Body *Code;
  const Frame *Caller = nullptr;
  llvm::CallBase *Call = nullptr;
  unsigned Loops = 0; ///< Around the call, in all callers.
};

/// A value in one frame. Globals have no frame.
using Instance = std::pair<const Frame *, const llvm::Value *>;

struct Address {
  /// How many pointers were loaded on the way, and the stride in bytes; 0 for a field's offset.
  using Dimension = std::pair<unsigned, int64_t>;

  Instance Root;
  unsigned Loads = 0;
  std::map<Dimension, Polynomial> Subscripts = {};

  auto operator<=>(const Address &) const = default;
};

struct Symbol {
  enum Kind { Iteration, Computed, Loaded } Is;
  bool Varies;                          ///< Within the scope.
  unsigned Level = 0;                   ///< Of an iteration's loop.
  std::optional<Polynomial> Trips = {}; ///< An upper bound.
};

/// Evaluates the values of one scope: a loop, or with a null loop, a function.
///
/// Symbols are even. The next odd number stands for the same in a second access.
class Evaluator {
public:
  /// `Changing` are the loads whose memory the scope writes.
  Evaluator(Program &Whole, const Body &Code, const llvm::Loop *Scope,
            const std::set<const llvm::Value *> &Changing);

  const Frame &top() const { return Top; }
  /// Null if the call is recursive, or too deep.
  const Frame *enter(const Frame &From, llvm::CallBase &Call);
  Address address(const Frame &In, const Reference &R);
  unsigned iteration(const Frame &In, const llvm::Loop &L);
  /// Gives the iterations met so far their bounds, which are in terms of the counters themselves.
  void countTrips();
  const Symbol &symbol(unsigned Number) const { return Symbols[Number / 2]; }
  bool varies(const Address &A) const;
  /// Whether the value is computed anew in each iteration.
  bool isInside(Instance V) const;

  /// The loads that were taken to give the same value throughout the scope.
  std::vector<std::pair<const llvm::Value *, Address>> Trusted;

private:
  Polynomial number(const Frame &In, llvm::Value *V);
  std::optional<Polynomial> arithmetic(const Frame &In, llvm::Value *V);
  Polynomial opaque(const Frame &In, llvm::Value *V);
  Polynomial loaded(const Frame &In, llvm::LoadInst &Load);
  /// An unknown that is the same for the same key, and throughout the scope.
  Polynomial fixed(const Address &Key);
  Address pointer(const Frame &In, llvm::Value *V);
  std::optional<Address> derivedPointer(const Frame &In, llvm::Value *V);
  /// An argument's value in the caller, or a call's in the callee.
  std::optional<std::pair<const Frame *, llvm::Value *>> across(const Frame &In, llvm::Value *V);
  std::optional<Polynomial> trips(const Frame &In, const llvm::Loop &L, unsigned Iteration);
  unsigned addSymbol(Symbol New);

  Program &Whole;
  const llvm::Loop *Scope;
  const std::set<const llvm::Value *> &Changing;
  Frame Top;
  std::deque<Symbol> Symbols;
  std::map<Instance, Frame> Frames;
  std::map<Instance, Polynomial> Numbers;
  std::map<Instance, Address> Pointers;
  std::map<Instance, unsigned> Iterations;
  std::map<Address, unsigned> Contents;
  llvm::SmallVector<std::pair<const Frame *, const llvm::Loop *>> Uncounted;
  unsigned Nesting = 0;
};

// Whether two accesses may touch one cell: the GCD test, and Blume and Eigenmann's range test.
/// Compares the addresses of one object within a scope.
class Overlap {
public:
  /// `Own` is the iteration of the scope's loop, if it is one.
  Overlap(const Evaluator &Values, std::optional<unsigned> Own) : Values(Values), Own(Own) {}

  bool inOneIteration(const Address &First, const Address &Second);
  bool acrossIterations(const Address &Earlier, const Address &Later);
  /// Whether in each dimension, one iteration's writes reach as low and as high as its read.
  bool spans(llvm::ArrayRef<const Address *> Writes, const Address &Read);
  /// How the cells of two iterations meet, and for Distance, how many iterations apart.
  std::pair<Peg::Relation, int64_t> relation(const Address &Earlier, const Address &Later) const;

private:
  enum class Over { InnerLoops, OneIteration, TwoIterations };

  bool mayMeet(const Address &First, const Address &Second, Over Range);
  bool mayBeZero(const Polynomial &P, Over Range) const;
  std::optional<Polynomial> extreme(Polynomial P, int Direction, Over Range) const;
  Polynomial second(const Polynomial &P, Over Range) const;
  bool isInner(unsigned Number) const;
  bool isUnknown(unsigned Number) const;

  const Evaluator &Values;
  std::optional<unsigned> Own;
  std::map<std::tuple<Polynomial, Polynomial, Over>, bool> Tested;
};

/// The likely dependences of one loop or function, those of its callees included.
///
/// As in a profile, an access depends on the nearest one before it, not on all.
struct Dependences {
  struct Link {
    const Unit *Source, *Sink;
    Peg::Edge Shown;
  };
  struct Use {
    Peg::Role Role = Peg::Role::Plain;
    Peg::Relation Cells = Peg::Relation::Same;
    std::string Variable; ///< As the scope's own function names it, where it does.
  };

  std::vector<Link> Links;
  llvm::MapVector<const Reference *, Use> Uses;
  llvm::SetVector<const Body *> Callees;
  llvm::DenseMap<const Unit *, unsigned> Traits; ///< Those that depend on the scope.
  int64_t Trips = -1;
};

/// With a null loop, of the whole function.
Dependences findDependences(Program &Whole, const Body &Code, const llvm::Loop *Scope);

} // namespace pcc::peg
