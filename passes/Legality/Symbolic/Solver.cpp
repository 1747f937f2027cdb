#include "Legality/Symbolic/Solver.h"
#include "Legality/Symbolic/Isl.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <isl/aff.h>
#include <isl/options.h>
#include <isl/space.h>

using namespace llvm;

namespace pcc {

/// isl's count misses the cost of multiplying out a union.
static constexpr unsigned MostPieces = 512;

bool isLeaf(Expr E) {
  constexpr unsigned MostIntricate = 32;
  switch (E->Kind) {
  case Op::Product:
  case Op::Counter:
  case Op::Address:
  case Op::Load:
  case Op::Opaque:
  case Op::Temporary:
  case Op::BitAnd:
  case Op::BitOr:
  case Op::BitXor:
  case Op::Shl:
    return true;
  case Op::FloorDiv:
  case Op::Div:
  case Op::Rem:
    if (!E->Operands[1]->isConstant() || E->Operands[1]->Value <= 0)
      return true;
    [[fallthrough]];
  case Op::Wrap: // Hashes are slow to reason about, and their bounds are all that matters.
    return E->Irregular || E->Size > MostIntricate || largestWeight(E->Operands[0]) >= power(16) ||
           (E->Varies && !isAffine(E->Operands[0]));
  case Op::Min:
  case Op::Max:
  case Op::Select:
    return E->Size > MostIntricate;
  default:
    return false;
  }
}

static SmallVector<Expr> leavesOf(Expr E) {
  SmallVector<Expr> Leaves;
  walk(E, [&](Expr Part) {
    if (!isLeaf(Part))
      return true;
    Leaves.push_back(Part);
    return false;
  });
  return Leaves;
}

bool isAffine(Expr E) {
  return !E->Irregular &&
         all_of(leavesOf(E), [](Expr Leaf) { return !Leaf->Varies || Leaf->Kind == Op::Counter; });
}

/// How many convex pieces a condition may have.
static unsigned piecesOf(Expr Condition) {
  unsigned Pieces = Condition->Kind == Op::Or ? 0 : 1 + (Condition->Kind == Op::NonZero);
  if (Condition->Kind == Op::And || Condition->Kind == Op::Or)
    for (Expr Operand : Condition->Operands)
      Pieces = std::min(Condition->Kind == Op::Or ? Pieces + piecesOf(Operand)
                                                  : Pieces * piecesOf(Operand),
                        MostPieces);
  return Pieces;
}

/// Each test of the form `i != k` doubles the solver's work, so only the innermost few are kept.
static Expr withFewPieces(Expr Domain) {
  constexpr unsigned Affordable = 8;
  SmallVector<Expr> Tests = conjuncts(Domain);
  unsigned Pieces = 1;
  for (Expr &Test : reverse(Tests))
    if (unsigned More = Pieces * piecesOf(Test); More <= Affordable)
      Pieces = More;
    else
      Test = 1;
  return allOf(Tests);
}

static bool isKept(Expr E, Depths Kept) {
  return !(E->Varies & ~Kept) && !(E->Varies && E->Hidden);
}

/// Whether the test bounds a counter, though by data: by data that is kept, or by its remainder.
static bool boundsCounter(Expr Test, Depths Kept) {
  SmallVector<Expr> Leaves = leavesOf(Test);
  return Test->Kind == Op::NonNegative &&
         any_of(Leaves,
                [&](Expr Leaf) { return Leaf->Kind == Op::Counter && !isKept(Leaf, Kept); }) &&
         all_of(Leaves, [&](Expr Leaf) {
           return !Leaf->Irregular || isKept(Leaf, Kept) ||
                  (Leaf->Kind == Op::Rem && !Leaf->Operands[1]->Varies);
         });
}

Expr relevantTo(Expr Subject, Expr Domain, Depths Kept) {
  if (!Domain->Irregular)
    return withFewPieces(Domain);
  SmallVector<Expr> Wanted = leavesOf(Subject);
  return withFewPieces(without(
      Domain,
      [&](Expr Test) {
        return Test->Irregular && !boundsCounter(Test, Kept) &&
               none_of(leavesOf(Test),
                       [&](Expr Leaf) { return Leaf->Irregular && is_contained(Wanted, Leaf); });
      },
      true));
}

/// What a remainder by an unknown divisor is known to satisfy.
static Expr withRemainderFacts(Expr Condition) {
  SmallVector<Expr> Parts{Condition};
  for (Expr Leaf : leavesOf(Condition)) {
    if (Leaf->Kind != Op::Rem || !Leaf->Varies)
      continue;
    Expr Dividend = Leaf->Operands[0], Divisor = Leaf->Operands[1];
    Parts.push_back(anyOf({lt(Dividend, 0), le(0, Leaf)}));
    if (!Divisor->Varies) {
      Expr Most = maximum({Divisor - 1, Divisor * -1 - 1, 0});
      Parts.append({le(Leaf, Most), le(Most * -1, Leaf)});
    }
  }
  return allOf(Parts);
}

namespace {

using Set = Owned<isl_set, isl_set_free>;

isl_set *bounded(isl_set *Points) {
  return isl_set_n_basic_set(Points) > int(MostPieces) ? isl_set_free(Points) : Points;
}

bool isEmpty(const Set &Points) {
  isl_bool Empty = isl_set_is_empty(Points.get());
  if (Empty == isl_bool_error)
    throw Obstacle(Reason::AnalysisLimit);
  return Empty;
}

/// An isl space with one dimension for each leaf. Those to be kept come first.
class Space {
public:
  Space(isl_ctx *Context, ArrayRef<Expr> Conditions, function_ref<bool(Expr)> Keep)
      : Context(Context) {
    for (Expr Condition : Conditions)
      for (Expr Leaf : leavesOf(Condition))
        if (!is_contained(Leaves, Leaf))
          Leaves.push_back(Leaf);
    auto *FirstPrimed = std::stable_partition(Leaves.begin(), Leaves.end(),
                                              [](Expr Leaf) { return !(Leaf->Varies >> Primed); });
    Unprimed = FirstPrimed - Leaves.begin();
    Kept = std::stable_partition(Leaves.begin(), FirstPrimed, Keep) - Leaves.begin();
  }

  /// Bounds that come only from a type's width are left out.
  isl_set *bounds() {
    isl_set *Result = universe();
    for (auto [Index, Leaf] : enumerate(Leaves)) {
      bool Narrow = Leaf->High - Leaf->Low <= power(24);
      if (Leaf->Low > -Unbounded && (Narrow || Leaf->Low == 0))
        Result = isl_set_lower_bound_val(Result, isl_dim_set, Index, number(Leaf->Low));
      if (Leaf->High < Unbounded && Narrow)
        Result = isl_set_upper_bound_val(Result, isl_dim_set, Index, number(Leaf->High));
    }
    return Result;
  }

  isl_set *points(Expr Condition) {
    ArrayRef<Expr> Operands = Condition->Operands;
    switch (Condition->Kind) {
    case Op::Constant:
      return Condition->Value ? universe() : isl_set_empty(space());
    case Op::NonNegative:
      return isl_pw_aff_nonneg_set(value(Operands[0]));
    case Op::Zero:
      return isl_pw_aff_zero_set(value(Operands[0]));
    case Op::NonZero:
      return isl_pw_aff_non_zero_set(value(Operands[0]));
    default:
      isl_set *Result = points(Operands[0]);
      for (Expr Operand : Operands.drop_front())
        Result = bounded((Condition->Kind == Op::And ? isl_set_intersect : isl_set_union)(
            Result, Result ? points(Operand) : nullptr));
      return Result;
    }
  }

  isl_set *forAnyPrimed(isl_set *Points) const {
    unsigned Count = Leaves.size() - Unprimed;
    return isl_set_add_dims(isl_set_project_out(Points, isl_dim_set, Unprimed, Count), isl_dim_set,
                            Count);
  }

  /// A superset of the projection on the kept leaves: pieces, each a list of expressions that are
  /// not negative in it.
  SmallVector<SmallVector<Expr>> shadow(Set Points) {
    isl_set *Projected =
        isl_set_project_out(Points.release(), isl_dim_set, Kept, Leaves.size() - Kept);
    Set Plain(
        needed(isl_set_remove_redundancies(isl_set_coalesce(isl_set_remove_divs(Projected)))));
    Owned<isl_basic_set_list, isl_basic_set_list_free> Pieces(
        needed(isl_set_get_basic_set_list(Plain.get())));
    SmallVector<SmallVector<Expr>> Result;
    for (int Index : seq(isl_basic_set_list_size(Pieces.get()))) {
      Owned<isl_basic_set, isl_basic_set_free> Piece(
          needed(isl_basic_set_remove_divs(isl_basic_set_list_get_at(Pieces.get(), Index))));
      Result.push_back(constraints(Piece.get()));
    }
    return Result;
  }

private:
  SmallVector<Expr> constraints(isl_basic_set *Piece) {
    Owned<isl_constraint_list, isl_constraint_list_free> List(
        needed(isl_basic_set_get_constraint_list(Piece)));
    SmallVector<Expr> Result;
    for (int Index : seq(isl_constraint_list_size(List.get()))) {
      Owned<isl_constraint, isl_constraint_free> Row(
          needed(isl_constraint_list_get_at(List.get(), Index)));
      Expr Total = fromIsl(isl_constraint_get_constant_val(Row.get()));
      for (unsigned Column : seq(Kept))
        Total = Total + Leaves[Column] * fromIsl(isl_constraint_get_coefficient_val(
                                             Row.get(), isl_dim_set, int(Column)));
      Result.push_back(Total);
      if (isl_constraint_is_equality(Row.get()))
        Result.push_back(Total * -1);
    }
    return Result;
  }

  isl_val *number(Int X) const { return toIsl(Context, X); }
  isl_space *space() const { return isl_space_set_alloc(Context, 0, Leaves.size()); }
  isl_set *universe() const { return isl_set_universe(space()); }

  isl_pw_aff *value(Expr E) {
    isl_aff *Linear = isl_aff_val_on_domain_space(space(), number(constantTerm(E)));
    SmallVector<Term> Others;
    for (const Term &T : terms(E - constantTerm(E))) {
      if (auto *Leaf = find(Leaves, T.Atom); Leaf != Leaves.end())
        Linear = isl_aff_set_coefficient_val(Linear, isl_dim_in, int(Leaf - Leaves.begin()),
                                             number(T.Weight));
      else
        Others.push_back(T);
    }
    isl_pw_aff *Result = isl_pw_aff_from_aff(Linear);
    for (const Term &T : Others)
      Result = isl_pw_aff_add(Result, isl_pw_aff_scale_val(piecewise(T.Atom), number(T.Weight)));
    return Result;
  }

  isl_pw_aff *piecewise(Expr E) {
    ArrayRef<Expr> Operands = E->Operands;
    switch (E->Kind) {
    case Op::Min:
    case Op::Max: {
      isl_pw_aff *Result = value(Operands[0]);
      for (Expr Operand : Operands.drop_front())
        Result = (E->Kind == Op::Min ? isl_pw_aff_min : isl_pw_aff_max)(Result, value(Operand));
      return Result;
    }
    case Op::Select:
      return isl_pw_aff_union_add(
          isl_pw_aff_intersect_domain(value(Operands[1]), points(Operands[0])),
          isl_pw_aff_intersect_domain(value(Operands[2]), points(negate(Operands[0]))));
    case Op::FloorDiv:
      return isl_pw_aff_floor(
          isl_pw_aff_scale_down_val(value(Operands[0]), number(Operands[1]->Value)));
    case Op::Div:
      return isl_pw_aff_tdiv_q(value(Operands[0]), value(Operands[1]));
    case Op::Rem:
      return isl_pw_aff_tdiv_r(value(Operands[0]), value(Operands[1]));
    case Op::Wrap:
      return wrapped(Operands[0], E->Low, power(E->Value));
    default:
      return value(Operands[0]); // A group.
    }
  }

  /// Cases survive a projection, where a modulus would be lost.
  isl_pw_aff *wrapped(Expr E, Int Least, Int Period) {
    if (E->Low >= Least - Period && E->High < Least + 2 * Period)
      return value(select(lt(E, Least), E + Period, select(lt(E, Least + Period), E, E - Period)));
    return isl_pw_aff_add_constant_val(isl_pw_aff_mod_val(value(E - Least), number(Period)),
                                       number(Least));
  }

  isl_ctx *Context;
  SmallVector<Expr> Leaves;
  unsigned Kept, Unprimed;
};

} // namespace

Solver::Solver(uint64_t Budget) : Context(isl_ctx_alloc()) {
  isl_options_set_on_error(Context, ISL_ON_ERROR_CONTINUE);
  isl_ctx_set_max_operations(Context, Budget);
}

Solver::~Solver() { isl_ctx_free(Context); }

void Solver::assume(Expr Fact) {
  for (Expr Part : conjuncts(Fact)) {
    bool Linear = Part->Kind == Op::NonNegative &&
                  all_of(terms(Part->Operands[0]),
                         [](const Term &T) { return T.Atom->isConstant() || isLeaf(T.Atom); });
    if (Linear && !is_contained(Facts, Part))
      Facts.push_back(Part);
  }
}

void Solver::forgetAssumptions() {
  Facts.clear();
  Possible.clear();
  Shadows.clear();
  Events.clear();
  UpperBounds.clear();
}

Expr Solver::withFacts(Expr Condition) const {
  SmallVector<Expr> Leaves = leavesOf(Condition), Parts;
  for (Expr Fact : Facts)
    if (all_of(leavesOf(Fact), [&](Expr Leaf) { return is_contained(Leaves, Leaf); }))
      Parts.push_back(Fact);
  Parts.push_back(withRemainderFacts(Condition));
  return allOf(Parts);
}

bool Solver::possible(Expr Condition) {
  Condition = withFacts(Condition);
  if (Condition->isConstant())
    return Condition->Value;
  if (auto Known = Possible.find(Condition); Known != Possible.end())
    return Known->second;
  bool Answer = isSatisfiable(Context, Condition);
  return Possible[Condition] = Answer;
}

/// Groups the indices of parts that are tied together by leaves which are not kept.
///
/// A rectangular nest falls apart into one small problem for each loop, and these repeat.
static SmallVector<SmallVector<unsigned>> components(ArrayRef<Expr> Parts, Depths Kept) {
  IntEqClasses Classes(Parts.size());
  SmallDenseMap<const Node *, unsigned, 16> FirstUse;
  for (auto [Index, Part] : enumerate(Parts))
    for (Expr Leaf : leavesOf(Part))
      if (!isKept(Leaf, Kept))
        Classes.join(Index, FirstUse.try_emplace(Leaf.node(), Index).first->second);
  Classes.compress();
  SmallVector<SmallVector<unsigned>> Result(Classes.getNumClasses());
  for (unsigned Index : seq(Parts.size()))
    Result[Classes[Index]].push_back(Index);
  return Result;
}

Expr Solver::whenever(Expr Instances, Expr Event) {
  if (Event->Kind == Op::Or)
    return anyOf(
        map_to_vector(Event->Operands, [&](Expr Way) { return whenever(Instances, Way); }));
  Expr &Known = Events[{Instances, Event}];
  if (Known)
    return Known;
  if (allOf({Instances, Event}) == 0)
    return Known = 0;
  SmallVector<Expr> Parts = conjuncts(Event), Needs, Context;
  unsigned EventParts = Parts.size();
  Parts.append(conjuncts(Instances));
  for (const auto &Members : components(Parts, 0)) {
    Expr Joint = allOf(map_to_vector(Members, [&](unsigned Index) { return Parts[Index]; }));

    Expr &Shadow = Shadows[Joint];
    if (!Shadow && (!Joint->Varies || !possible(Joint)))
      Shadow = Joint->Varies ? 0 : Joint;
    if (!Shadow) {
      // Each piece is projected on its own, and a guard gains little from telling them apart.
      constexpr unsigned MostProjected = 32;
      SmallVector<Expr> Tests;
      for (unsigned Index : Members)
        if (Index < EventParts || Parts[Index]->Kind != Op::Or || piecesOf(Joint) <= MostProjected)
          Tests.push_back(Parts[Index]);
      Shadow = wheneverUnless(allOf(Tests), {});
    }
    if (Shadow == 0)
      return Known = 0;
    // That the other loops run at all would only make the guard longer.
    (Members[0] < EventParts ? Needs : Context).push_back(Shadow);
  }
  return Known = possible(allOf({allOf(Context), allOf(Needs)})) ? allOf(Needs) : 0;
}

Expr Solver::wheneverUnless(Expr Condition, ArrayRef<Expr> Excuses) {
  if (!possible(Condition))
    return 0;
  SmallVector<Expr> Conditions{withFacts(Condition)};
  for (Expr Excuse : Excuses) {
    // Subtracting is dear even where it takes nothing away.
    auto Applies = [&](Expr Way) { return possible(allOf({Condition, Excuse, Way})); };
    if (!Applies(1))
      continue;
    SmallVector<Expr> Tests = conjuncts(Excuse);
    for (Expr &Test : Tests)
      if (Test->Kind == Op::Or)
        Test = anyOf(filter_to_vector(Test->Operands, Applies));
    // Each counter that equals its twin, and each test that is given anyway, is less for isl.
    Excuse = allOf(Tests);
    for (unsigned Depth = 0; Condition->Varies >> Depth; ++Depth)
      if (is_contained(conjuncts(Excuse), eq(counter(Depth + Primed), counter(Depth))))
        Excuse = substitute(Excuse, Depth + Primed, counter(Depth));
    Conditions.push_back(
        without(Excuse, [&](Expr Test) { return is_contained(conjuncts(Condition), Test); }, true));
  }
  Space All(Context, Conditions, [](Expr Leaf) { return !Leaf->Varies; });
  Set Points(isl_set_intersect(All.bounds(), All.points(Conditions[0])));
  for (Expr Excuse : drop_begin(Conditions)) {
    if (isEmpty(Points))
      return 0;
    isl_set *Excused = All.forAnyPrimed(isl_set_intersect(All.bounds(), All.points(Excuse)));
    Points.reset(isl_set_coalesce(bounded(isl_set_subtract(Points.release(), Excused))));
  }
  if (isEmpty(Points))
    return 0;
  SmallVector<Expr> Cases;
  for (const auto &Piece : All.shadow(std::move(Points))) {
    SmallVector<Expr> Tests;
    for (Expr Row : Piece)
      if (!is_contained(Facts, le(0, Row)))
        Tests.push_back(le(0, Row));
    Cases.push_back(allOf(Tests));
  }
  return anyOf(Cases);
}

/// A clamp at a constant, as every trip count has, is none: its pieces give plainer bounds.
static bool isChoice(Expr E) {
  if (E->Kind == Op::Min || E->Kind == Op::Max)
    return none_of(E->Operands, [](Expr Operand) { return Operand->isConstant(); });
  return E->Kind == Op::Select || E->Kind == Op::Wrap;
}

Expr Solver::peak(Expr E, Expr Domain, Depths Kept) {
  auto [Known, Fresh] = UpperBounds.try_emplace({E, Domain, Kept});
  if (!Fresh)
    return Known->second;
  // An inequality, unlike an equation, projects without leaving a lattice behind.
  Expr Bound = opaque(this, 0, -Unbounded, Unbounded);
  // The peak is the greatest of all pieces, so an invariant choice must not be cut into pieces.
  std::map<Expr, Expr> Choices;
  Expr Condition = rewrite(withFacts(allOf({Domain, le(Bound, E)})), [&](Expr Part) {
    if (isLeaf(Part) || Part->Varies || !isChoice(Part))
      return isLeaf(Part) ? Part : Expr();
    return Choices.try_emplace(opaque(Part.node(), 0, Part->Low, Part->High), Part).first->first;
  });
  Space All(Context, Condition, [&](Expr Leaf) { return isKept(Leaf, Kept); });
  SmallVector<Expr> Peaks;
  for (const auto &Piece :
       All.shadow(Set(isl_set_intersect(All.bounds(), All.points(Condition))))) {
    SmallVector<Expr> Limits;
    for (Expr Row : Piece)
      for (const Term &T : terms(Row))
        if (T.Atom == Bound && T.Weight < 0)
          Limits.push_back(binary(Op::FloorDiv, Row - Bound * T.Weight, -T.Weight));
    if (Limits.empty())
      return {};
    Peaks.push_back(minimum(Limits));
  }
  return Known->second = rewrite(Peaks.empty() ? Expr(0) : maximum(Peaks), [&](Expr Part) {
           return !Part->Hidden ? Part : Choices.contains(Part) ? Choices[Part] : Expr();
         });
}

Expr Solver::upperBound(Expr E, Expr Domain, Depths Kept) {
  if (isKept(E, Kept))
    return E;
  SmallVector<Expr> Parts =
      map_to_vector(terms(E), [](const Term &T) { return T.Atom * T.Weight; });
  unsigned Terms = Parts.size();
  Parts.append(conjuncts(relevantTo(E, Domain, Kept)));
  Expr Total = 0;
  for (const auto &Members : components(Parts, Kept)) {
    Expr Part = 0, Where = 1;
    for (unsigned Index : Members)
      if (Index < Terms)
        Part = Part + Parts[Index];
      else
        Where = allOf({Where, Parts[Index]});
    if (!isKept(Part, Kept)) {
      Int Scale = contentOf(Part);
      Expr Most = peak(binary(Op::FloorDiv, Part, Scale), Where, Kept);
      if (!Most)
        return {};
      Part = Most * Scale;
    }
    Total = Total + Part;
  }
  return Total;
}

std::optional<Span> Solver::span(Expr E, Expr Domain, Depths Kept) {
  // Each stride's multiplier is affine, though their sum is not.
  std::map<Expr, Expr> ByStride;
  for (const Term &T : terms(E)) {
    SmallVector<Expr> Stride, Rest;
    for (Expr Factor : factors(T.Atom))
      (isKept(Factor, Kept) && !isKept(T.Atom, Kept) ? Stride : Rest).push_back(Factor);
    Expr &Part = ByStride.try_emplace(product(Stride), 0).first->second;
    Part = Part + product(Rest) * T.Weight;
  }
  Span Total{0, 0};
  for (auto [Stride, Part] : ByStride) {
    Expr High = upperBound(Part, Domain, Kept), NegatedLow = upperBound(Part * -1, Domain, Kept);
    if (!High || !NegatedLow)
      return std::nullopt;
    Expr First = Stride * (NegatedLow * -1), Last = Stride * High;
    bool Rising = !possible(lt(Stride, 0));
    Total = {Total.Low + (Rising ? First : minimum({First, Last})),
             Total.High + (Rising ? Last : maximum({First, Last}))};
  }
  return Total;
}

} // namespace pcc
