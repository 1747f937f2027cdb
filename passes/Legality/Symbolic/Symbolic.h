/// Expressions over mathematical integers, in which subscripts, conditions and guards are written.
///
/// Equal expressions are one node, and sums are kept as polynomials in a normal form. A condition
/// is an expression whose value is 0 or 1; `And` and `Or` keep their operands' order, since a later
/// one may read memory that only an earlier one makes safe.

#pragma once

#include <unordered_map>

namespace pcc {

using Int = __int128;

constexpr Int power(unsigned Bits) { return Int(1) << Bits; }
constexpr Int magnitude(Int X) { return X < 0 ? -X : X; }
constexpr Int leastOf(unsigned Bits, bool Signed) { return Signed ? -power(Bits - 1) : 0; }
constexpr Int greatestOf(unsigned Bits, bool Signed) { return power(Bits - Signed) - 1; }
Int commonDivisor(Int A, Int B);
std::string decimal(Int X);

/// Static bounds saturate here, and then mean that nothing is known.
constexpr Int Unbounded = power(125);
/// No loop that is run to its end has more iterations.
constexpr Int MostTrips = power(48);

/// Bit d stands for the enclosing loop at depth d; the loop being judged has depth 0.
using Depths = uint32_t;
constexpr unsigned DepthLimit = 15;
/// Added to a depth to speak of a second, independent instance of the same loop.
constexpr unsigned Primed = 16;
constexpr Depths depthBit(unsigned Depth) { return Depths(1) << Depth; }

enum class Op {
  Constant,
  Sum,       ///< Value + the weighted operands.
  Product,   ///< Of two or more factors, none a sum.
  Group,     ///< An invariant sum kept whole as a factor, so that `i * (n + 2)` shows its stride.
  Counter,   ///< The number of iterations that the loop at depth Value has finished.
  Address,   ///< Of the variable Tag.
  Load,      ///< Value bytes of memory that the loop does not write.
  Opaque,    ///< Known only by its bounds.
  Temporary, ///< The least (Value 0) or greatest (1) result of the inspection Tag.
  Wrap,      ///< The low Value bits.
  Min,
  Max,
  Select,
  FloorDiv,
  Div,
  Rem,
  BitAnd,
  BitOr,
  BitXor,
  Shl,
  NonNegative,
  Zero,
  NonZero,
  And,
  Or,
};

struct Node;

class Expr {
public:
  Expr() = default;
  Expr(Int Constant);
  static Expr of(const Node &N);

  const Node *operator->() const { return Target; }
  const Node *node() const { return Target; }
  explicit operator bool() const { return Target; }
  bool operator==(const Expr &) const = default;
  bool operator<(const Expr &Other) const; ///< By age, which is the same in every run.

private:
  const Node *Target = nullptr;
};

struct Node {
  Op Kind;
  Int Value = 0;
  bool Signed = false;
  const void *Tag = nullptr;
  llvm::SmallVector<Expr, 2> Operands = {};
  llvm::SmallVector<Int, 2> Weights = {};

  Int Low = 0, High = 0;
  Depths Varies = 0;
  Depths Irregular = 0; ///< The depths at which it varies through data, not through counters.
  bool Hidden = false;  ///< No guard can compute it.
  unsigned LoadDepth = 0, Size = 1, Age = 0;
  mutable Expr Twin = {}, Opposite = {}; ///< What `prime` and `negate` gave.

  bool isConstant() const { return Kind == Op::Constant; }
};

/// Owns every expression made on this thread during its life.
class ExprPool {
public:
  /// After so many expressions, new or not, asking for one throws `analysis-limit`.
  explicit ExprPool(uint64_t Budget);
  ~ExprPool();
  static Expr intern(Node N);
  static Expr constant(Int Value);

private:
  uint64_t Budget;
  std::array<Expr, 3> Units; ///< -1, 0 and 1, which nearly every operation needs.

  std::unordered_multimap<size_t, std::unique_ptr<Node>> Nodes;
};

struct Term {
  Int Weight;
  Expr Atom; ///< 1 for the constant term.
};
llvm::SmallVector<Term> terms(Expr E);
llvm::SmallVector<Expr> factors(Expr Atom);
llvm::SmallVector<Expr> conjuncts(Expr Condition);
Expr product(llvm::ArrayRef<Expr> Factors);
Int constantTerm(Expr E);
Int contentOf(Expr E);     ///< The greatest common divisor of its weights.
Int largestWeight(Expr E); ///< Of the terms that are not constant.

Expr operator+(Expr A, Expr B);
Expr operator-(Expr A, Expr B);
Expr operator*(Expr A, Expr B);

Expr counter(unsigned Depth);
Expr address(const void *Variable, bool Hidden);
Expr load(Expr Address, unsigned Bytes, bool Signed);
Expr opaque(const void *Tag, Depths Varies, Int Low, Int High);
Expr temporary(const void *Inspection, bool Greatest, unsigned LoadDepth);
Expr wrap(Expr E, unsigned Bits, bool Signed);
Expr minimum(llvm::ArrayRef<Expr> Operands);
Expr maximum(llvm::ArrayRef<Expr> Operands);
Expr select(Expr Condition, Expr Then, Expr Else);
Expr binary(Op Kind, Expr A, Expr B); ///< From FloorDiv to Shl.

Expr le(Expr A, Expr B);
Expr lt(Expr A, Expr B);
Expr eq(Expr A, Expr B);
Expr negate(Expr Condition);
Expr allOf(llvm::ArrayRef<Expr> Conditions);
Expr anyOf(llvm::ArrayRef<Expr> Conditions);

/// Rebuilds E, putting in whatever `Replace` returns in place of a node, if it returns anything.
Expr rewrite(Expr E, llvm::function_ref<Expr(Expr)> Replace);
Expr substitute(Expr E, unsigned Depth, Expr Value);
Expr atFirstIteration(Expr E, Depths Of);
/// The same expression in a second instance of every loop.
Expr prime(Expr E);
/// Visits each node once, parents first, and goes below it if `Visit` returns true.
void walk(Expr E, llvm::function_ref<bool(Expr)> Visit);
/// Replaces each comparison that `Unwanted` picks by `Truth`, which weakens or strengthens it.
Expr without(Expr Condition, llvm::function_ref<bool(Expr)> Unwanted, bool Truth);
/// The S for which E is S * counter + R, with S and R free of that counter; null if there is none.
Expr slope(Expr E, unsigned Depth);

} // namespace pcc
