/// Decides whether a condition can hold, by looking for a point at which it does.
///
/// isl would multiply all of a condition's alternatives out first. This search splits only one that
/// its present point violates, and most points come from interval propagation, without isl.

#include "Legality/Symbolic/Isl.h"

#include <isl/mat.h>
#include <isl/space.h>

using namespace llvm;

namespace pcc {

/// Ties an atom that is no leaf to its operands, so that it can be treated as one more unknown.
static Expr definitionOf(Expr E) {
  ArrayRef<Expr> Operands = E->Operands;
  switch (E->Kind) {
  case Op::Min:
  case Op::Max: {
    SmallVector<Expr> Bounded, Reached;
    for (Expr Operand : Operands) {
      Bounded.push_back(E->Kind == Op::Min ? le(E, Operand) : le(Operand, E));
      Reached.push_back(eq(E, Operand));
    }
    return allOf({allOf(Bounded), anyOf(Reached)});
  }
  case Op::Select:
    return anyOf({allOf({Operands[0], eq(E, Operands[1])}),
                  allOf({negate(Operands[0]), eq(E, Operands[2])})});
  case Op::FloorDiv:
  case Op::Div: {
    Expr Rest = Operands[0] - E * Operands[1];
    Expr Down = E->Kind == Op::FloorDiv ? 1 : le(0, Operands[0]);
    return anyOf({allOf({Down, le(0, Rest), lt(Rest, Operands[1])}),
                  allOf({negate(Down), le(Rest, 0), lt(0, Rest + Operands[1])})});
  }
  case Op::Rem:
    return eq(Operands[0], binary(Op::Div, Operands[0], Operands[1]) * Operands[1] + E);
  case Op::Wrap: {
    Int Period = power(E->Value);
    Int Reach = std::max(magnitude(Operands[0]->Low), magnitude(Operands[0]->High));
    Int Most = Reach < Unbounded ? Reach / Period + 2 : Unbounded;
    return eq(Operands[0], opaque(E.node(), 0, -Most, Most) * Period + E);
  }
  default:
    return eq(E, Operands[0]); // A group.
  }
}

namespace {

struct Range {
  Int Low, High;
};
/// The values left to each unknown.
using Box = SmallVector<Range, 32>;

/// That the constant plus the weighted unknowns is not negative.
struct Row {
  Int Constant;
  SmallVector<std::pair<unsigned, Int>, 4> Terms = {};

  /// Its greatest value in the box, if there is one that is not too large to compute.
  std::optional<Int> peak(const Box &Within) const {
    Int Total = Constant, Part;
    for (auto [Index, Weight] : Terms)
      if (Int End = Weight > 0 ? Within[Index].High : Within[Index].Low;
          magnitude(End) >= Unbounded || __builtin_mul_overflow(End, Weight, &Part) ||
          magnitude(Part) >= Unbounded || magnitude(Total += Part) >= Unbounded)
        return std::nullopt;
    return Total;
  }
  bool holdsAt(const Box &Point) const { return peak(Point).value_or(-1) >= 0; }
};

class Search {
public:
  explicit Search(isl_ctx *Context) : Context(Context) {}

  bool run(Expr Condition) {
    SmallVector<Expr> Parts{Condition};
    for (unsigned Index = 0; Index < Parts.size(); ++Index)
      walk(Parts[Index], [&](Expr E) {
        if (E->isConstant() || E->Kind == Op::Sum || E->Kind >= Op::NonNegative)
          return true;
        if (Columns.try_emplace(E.node(), Bounds.size()).second) {
          Bounds.push_back({E->Low, E->High});
          if (!isLeaf(E))
            Parts.push_back(definitionOf(E));
        }
        return false;
      });
    return solve(Parts, {}, Bounds);
  }

private:
  Row rowOf(Expr E, Int Sign = 1) const {
    Row Result{Sign * constantTerm(E)};
    for (const Term &T : terms(E))
      if (!T.Atom->isConstant())
        Result.Terms.emplace_back(Columns.at(T.Atom.node()), Sign * T.Weight);
    return Result;
  }

  /// Only steers the search: a wrong "yes" is cautious, and after a wrong "no" the test is split.
  bool holds(Expr Test, const Box &Point) const {
    auto Holds = [&](Expr Part) { return holds(Part, Point); };
    if (Test->Kind == Op::And || Test->Kind == Op::Or)
      return Test->Kind == Op::And ? all_of(Test->Operands, Holds) : any_of(Test->Operands, Holds);
    std::optional<Int> Value = rowOf(Test->Operands[0]).peak(Point);
    return Value && (Test->Kind == Op::NonNegative ? *Value >= 0
                                                   : (*Value == 0) == (Test->Kind == Op::Zero));
  }

  /// Whether the rows so far, the `Added` conditions and the `Open` alternatives can all hold.
  bool solve(ArrayRef<Expr> Added, SmallVector<Expr> Open, Box Within) {
    for (Expr Condition : Added)
      for (Expr Test : conjuncts(Condition)) {
        if (Test == 0)
          return false;
        if (Test->Kind == Op::Or || Test->Kind == Op::NonZero)
          Open.push_back(Test);
        else
          Rows.push_back(rowOf(Test->Operands[0]));
        if (Test->Kind == Op::Zero)
          Rows.push_back(rowOf(Test->Operands[0], -1));
      }
    if (!narrow(Within))
      return false;
    std::optional<Box> Point = guess(Within);
    if (!Point && !(Point = sample()))
      return false;
    auto *Violated = find_if(Open, [&](Expr Test) { return !holds(Test, *Point); });
    if (Violated == Open.end())
      return true;
    SmallVector<Expr, 2> Ways = (*Violated)->Operands;
    if ((*Violated)->Kind == Op::NonZero)
      Ways = {lt(0, Ways[0]), lt(Ways[0], 0)};
    Open.erase(Violated);
    return any_of(Ways, [&, Shared = Rows.size()](Expr Way) {
      Rows.truncate(Shared);
      return solve(Way, Open, Within);
    });
  }

  /// Takes values that no solution has out of the box. False if there is no solution in it.
  bool narrow(Box &Within) {
    // Round a cycle of inequalities the ends would creep for ever.
    constexpr int MostRounds = 6, RowsPerOperation = 16;
    bool Changed = true;
    for (int Round = 0; Round < MostRounds && std::exchange(Changed, false); ++Round) {
      spend(Context, 1 + Rows.size() / RowsPerOperation);
      for (const Row &R : Rows) {
        std::optional<Int> Slack = R.peak(Within);
        if (!Slack)
          continue;
        if (*Slack < 0)
          return false;
        for (auto [Index, Weight] : R.Terms) {
          auto &[Low, High] = Within[Index];
          if (Int Room = *Slack / magnitude(Weight); Room < High - Low) {
            (Weight > 0 ? Low : High) = Weight > 0 ? High - Room : Low + Room;
            Changed = true;
          }
        }
      }
    }
    return true;
  }

  /// A solution of the rows near zero, if one is found without backtracking.
  std::optional<Box> guess(Box Within) {
    for (Range &Each : Within)
      Each = {std::max(Each.Low, -power(80)), std::min(Each.High, power(80))};
    do {
      Box Point = Within;
      for (Range &Each : Point)
        Each.Low = Each.High = std::max(Each.Low, std::min<Int>(0, Each.High));
      auto *Violated = find_if(Rows, [&](const Row &R) { return !R.holdsAt(Point); });
      if (Violated == Rows.end())
        return Point;
      // Fix an unknown that could not mend the row, or else any, and let the others follow.
      auto Merit = [&](std::pair<unsigned, Int> T) {
        auto [Low, High] = Within[T.first];
        return std::pair(Low < High, Point[T.first].Low == (T.second > 0 ? High : Low));
      };
      auto Chosen =
          *max_element(Violated->Terms, [&](auto A, auto B) { return Merit(A) < Merit(B); });
      if (!Merit(Chosen).first)
        break;
      Within[Chosen.first] = Point[Chosen.first];
    } while (narrow(Within));
    return std::nullopt;
  }

  /// isl's solution of the rows, if there is any.
  std::optional<Box> sample() {
    SmallVector<Row> All = Rows;
    for (auto [Index, Each] : enumerate(Bounds)) {
      if (Each.Low > -Unbounded)
        All.push_back({-Each.Low, {{Index, 1}}});
      if (Each.High < Unbounded)
        All.push_back({Each.High, {{Index, -1}}});
    }
    auto Zeros = [&](unsigned Count) {
      return isl_mat_add_zero_rows(isl_mat_alloc(Context, 0, 1 + Bounds.size()), Count);
    };
    isl_mat *Matrix = Zeros(All.size());
    for (auto [Line, R] : enumerate(All)) {
      Matrix = isl_mat_set_element_val(Matrix, Line, 0, toIsl(Context, R.Constant));
      for (auto [Index, Weight] : R.Terms)
        Matrix = isl_mat_set_element_val(Matrix, Line, 1 + Index, toIsl(Context, Weight));
    }
    Owned<isl_point, isl_point_free> Found(
        needed(isl_basic_set_sample_point(isl_basic_set_from_constraint_matrices(
            isl_space_set_alloc(Context, 0, Bounds.size()), Zeros(0), Matrix, isl_dim_cst,
            isl_dim_set, isl_dim_param, isl_dim_div))));
    if (isl_point_is_void(Found.get()) == isl_bool_true)
      return std::nullopt;
    Box Point = Bounds;
    for (auto [Index, Each] : enumerate(Point))
      Each.Low = Each.High = fromIsl(isl_point_get_coordinate_val(Found.get(), isl_dim_set, Index));
    return Point;
  }

  isl_ctx *Context;
  SmallDenseMap<const Node *, unsigned, 32> Columns;
  Box Bounds;
  SmallVector<Row> Rows;
};

} // namespace

bool isSatisfiable(isl_ctx *Context, Expr Condition) { return Search(Context).run(Condition); }

} // namespace pcc
