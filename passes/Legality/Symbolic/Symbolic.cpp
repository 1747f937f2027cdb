#include "Legality/Symbolic/Symbolic.h"
#include "Obstacle.h"

using namespace llvm;

namespace pcc {

Int commonDivisor(Int A, Int B) { return B ? commonDivisor(B, A % B) : magnitude(A); }

std::string decimal(Int X) {
  if (X < 0)
    return "-" + decimal(-X);
  return (X < 10 ? "" : decimal(X / 10)) + char('0' + X % 10);
}

static Int floorDivide(Int A, Int B) { return A / B - (A % B != 0 && (A < 0) != (B < 0)); }

static Int saturatedProduct(Int A, Int B) {
  Int Result;
  if (__builtin_mul_overflow(A, B, &Result))
    return (A < 0) == (B < 0) ? Unbounded : -Unbounded;
  return std::clamp(Result, -Unbounded, Unbounded);
}

static Int checked(Int Weight) {
  if (magnitude(Weight) >= Unbounded)
    throw Obstacle(Reason::AnalysisLimit);
  return Weight;
}

namespace {
struct Interval {
  Int Low, High;
  Int reach() const { return std::max(magnitude(Low), magnitude(High)); }
};
} // namespace

static Interval boundsOf(Expr E) { return {E->Low, E->High}; }

static Interval multiply(Interval A, Interval B) {
  auto [Low, High] =
      std::minmax({saturatedProduct(A.Low, B.Low), saturatedProduct(A.Low, B.High),
                   saturatedProduct(A.High, B.Low), saturatedProduct(A.High, B.High)});
  return {Low, High};
}

static Interval divisionBounds(Op Kind, Interval A, Interval B) {
  if (Kind == Op::Rem) {
    Int Most = std::min(std::max<Int>(B.reach() - 1, 0), A.reach());
    return {A.Low < 0 ? -Most : 0, A.High > 0 ? Most : 0};
  }
  if (B.Low == B.High && B.Low > 0 && A.reach() < Unbounded)
    return Kind == Op::Div ? Interval{A.Low / B.Low, A.High / B.Low}
                           : Interval{floorDivide(A.Low, B.Low), floorDivide(A.High, B.Low)};
  return {A.Low >= 0 && B.Low >= 0 ? 0 : -A.reach(), A.reach()};
}

static Interval bitwiseBounds(Op Kind, Interval A, Interval B) {
  if (Kind == Op::Shl)
    return multiply(A, {1, power(63)});
  if (Kind == Op::BitAnd && (A.Low >= 0 || B.Low >= 0))
    return {0, std::min(A.Low >= 0 ? A.High : Unbounded, B.Low >= 0 ? B.High : Unbounded)};
  Int Limit = 1;
  while (Limit <= std::max({A.High, B.High, -A.Low - 1, -B.Low - 1}))
    Limit *= 2;
  return {A.Low >= 0 && B.Low >= 0 ? 0 : -Limit, Limit - 1};
}

static Interval deriveBounds(const Node &N) {
  switch (N.Kind) {
  case Op::Constant:
    return {N.Value, N.Value};
  case Op::Sum: {
    Interval Total{N.Value, N.Value};
    for (auto [Operand, Weight] : zip(N.Operands, N.Weights)) {
      Interval Part = multiply(boundsOf(Operand), {Weight, Weight});
      Total = {Total.Low + Part.Low, Total.High + Part.High};
      if (std::max(Part.reach(), Total.reach()) >= Unbounded)
        return {-Unbounded, Unbounded};
    }
    return Total;
  }
  case Op::Product: {
    Interval Total{1, 1};
    for (Expr Operand : N.Operands)
      Total = multiply(Total, boundsOf(Operand));
    return Total;
  }
  case Op::Group:
    return boundsOf(N.Operands[0]);
  case Op::Counter:
    return {0, MostTrips};
  case Op::Address:
    return {1, power(62)};
  case Op::Load:
    return {leastOf(8 * N.Value, N.Signed), greatestOf(8 * N.Value, N.Signed)};
  case Op::Opaque:
  case Op::Temporary:
    return {N.Low, N.High};
  case Op::Wrap:
    return {leastOf(N.Value, N.Signed), greatestOf(N.Value, N.Signed)};
  case Op::Min:
  case Op::Max: {
    auto Pick = [&](Int A, Int B) { return N.Kind == Op::Min ? std::min(A, B) : std::max(A, B); };
    Interval Total = boundsOf(N.Operands[0]);
    for (Expr Operand : N.Operands)
      Total = {Pick(Total.Low, Operand->Low), Pick(Total.High, Operand->High)};
    return Total;
  }
  case Op::Select:
    return {std::min(N.Operands[1]->Low, N.Operands[2]->Low),
            std::max(N.Operands[1]->High, N.Operands[2]->High)};
  case Op::FloorDiv:
  case Op::Div:
  case Op::Rem:
    return divisionBounds(N.Kind, boundsOf(N.Operands[0]), boundsOf(N.Operands[1]));
  case Op::BitAnd:
  case Op::BitOr:
  case Op::BitXor:
  case Op::Shl:
    return bitwiseBounds(N.Kind, boundsOf(N.Operands[0]), boundsOf(N.Operands[1]));
  default:
    return {0, 1};
  }
}

static thread_local ExprPool *CurrentPool;

ExprPool::ExprPool(uint64_t Budget) : Budget(Budget) { CurrentPool = this; }
ExprPool::~ExprPool() { CurrentPool = nullptr; }

Expr ExprPool::intern(Node N) {
  if (!CurrentPool->Budget)
    throw Obstacle(Reason::AnalysisLimit);
  --CurrentPool->Budget;
  for (Expr Operand : N.Operands) {
    N.Varies |= Operand->Varies;
    N.Irregular |= Operand->Irregular;
    N.Hidden |= Operand->Hidden;
    N.LoadDepth = std::max(N.LoadDepth, Operand->LoadDepth);
    N.Size = std::min(N.Size + Operand->Size, 1U << 30);
  }
  if (N.Kind == Op::Load) {
    N.Irregular = N.Varies;
    ++N.LoadDepth;
  }
  Interval Bounds = deriveBounds(N);
  N.Low = Bounds.Low;
  N.High = Bounds.High;

  hash_code Hash = hash_combine(N.Kind, int64_t(N.Value), N.Tag, N.Varies);
  for (Expr Operand : N.Operands)
    Hash = hash_combine(Hash, Operand.node());
  for (Int Weight : N.Weights)
    Hash = hash_combine(Hash, int64_t(Weight));
  auto Identity = [](const Node &X) {
    return std::tie(X.Kind, X.Value, X.Signed, X.Tag, X.Varies, X.Low, X.High, X.Operands,
                    X.Weights);
  };
  auto &Nodes = CurrentPool->Nodes;
  for (auto &Entry : make_range(Nodes.equal_range(Hash)))
    if (Identity(*Entry.second) == Identity(N))
      return Expr::of(*Entry.second);
  N.Age = Nodes.size();
  return Expr::of(*Nodes.emplace(Hash, std::make_unique<Node>(std::move(N)))->second);
}

Expr ExprPool::constant(Int Value) {
  auto Made = [&] { return intern({.Kind = Op::Constant, .Value = Value}); };
  if (magnitude(Value) > 1)
    return Made();
  Expr &Common = CurrentPool->Units[size_t(Value + 1)];
  return Common ? Common : Common = Made();
}

Expr::Expr(Int Constant) : Expr(ExprPool::constant(Constant)) {}

Expr Expr::of(const Node &N) {
  Expr E;
  E.Target = &N;
  return E;
}

bool Expr::operator<(const Expr &Other) const { return Target->Age < Other->Age; }

static Expr make(Op Kind, ArrayRef<Expr> Operands) {
  return ExprPool::intern({.Kind = Kind, .Operands = SmallVector<Expr, 2>(Operands)});
}

SmallVector<Term> terms(Expr E) {
  if (E->Kind != Op::Sum && !E->isConstant())
    return {{1, E}};
  SmallVector<Term> Result;
  for (auto [Operand, Weight] : zip(E->Operands, E->Weights))
    Result.push_back({Weight, Operand});
  if (E->Value)
    Result.push_back({E->Value, 1});
  return Result;
}

static Expr sum(ArrayRef<Term> Terms) {
  Node N{.Kind = Op::Sum};
  SmallVector<Term, 16> Sorted(Terms);
  std::sort(Sorted.begin(), Sorted.end(),
            [](const Term &A, const Term &B) { return A.Atom < B.Atom; });
  for (size_t Index = 0; Index < Sorted.size();) {
    Expr Atom = Sorted[Index].Atom;
    Int Weight = 0;
    for (; Index < Sorted.size() && Sorted[Index].Atom == Atom; ++Index)
      Weight = checked(Weight + checked(Sorted[Index].Weight));
    if (Atom->isConstant()) {
      N.Value = Weight;
    } else if (Weight) {
      N.Operands.push_back(Atom);
      N.Weights.push_back(Weight);
    }
  }
  if (N.Operands.empty())
    return N.Value;
  if (N.Operands.size() == 1 && N.Weights[0] == 1 && !N.Value)
    return N.Operands[0];
  return ExprPool::intern(std::move(N));
}

SmallVector<Expr> factors(Expr Atom) {
  if (Atom->isConstant())
    return {};
  if (Atom->Kind == Op::Product)
    return SmallVector<Expr>(Atom->Operands.begin(), Atom->Operands.end());
  return {Atom};
}

SmallVector<Expr> conjuncts(Expr Condition) {
  if (Condition == 1)
    return {};
  if (Condition->Kind == Op::And)
    return SmallVector<Expr>(Condition->Operands.begin(), Condition->Operands.end());
  return {Condition};
}

Expr product(ArrayRef<Expr> Factors) {
  if (Factors.size() < 2)
    return Factors.empty() ? Expr(1) : Factors[0];
  SmallVector<Expr> Sorted(Factors);
  std::sort(Sorted.begin(), Sorted.end());
  return make(Op::Product, Sorted);
}

Int constantTerm(Expr E) { return E->Kind == Op::Sum || E->isConstant() ? E->Value : 0; }

Int contentOf(Expr E) {
  Int Divisor = 0;
  for (const Term &T : terms(E))
    Divisor = commonDivisor(Divisor, T.Weight);
  return Divisor;
}

Int largestWeight(Expr E) {
  Int Largest = 0;
  for (const Term &T : terms(E))
    if (!T.Atom->isConstant())
      Largest = std::max(Largest, magnitude(T.Weight));
  return Largest;
}

Expr operator+(Expr A, Expr B) {
  SmallVector<Term> Terms = terms(A);
  Terms.append(terms(B));
  return sum(Terms);
}

Expr operator-(Expr A, Expr B) {
  SmallVector<Term> Terms = terms(A);
  for (const Term &T : terms(B))
    Terms.push_back({-T.Weight, T.Atom});
  return sum(Terms);
}

Expr operator*(Expr A, Expr B) {
  if (!A->isConstant() && !B->isConstant())
    for (Expr *Side : {&A, &B})
      if (!(*Side)->Varies && terms(*Side).size() > 1)
        *Side = make(Op::Group, *Side);
  SmallVector<Term> Terms;
  for (const Term &X : terms(A))
    for (const Term &Y : terms(B)) {
      SmallVector<Expr> Factors = factors(X.Atom);
      Factors.append(factors(Y.Atom));
      Terms.push_back({saturatedProduct(X.Weight, Y.Weight), product(Factors)});
    }
  return sum(Terms);
}

Expr counter(unsigned Depth) {
  return ExprPool::intern({.Kind = Op::Counter, .Value = Depth, .Varies = depthBit(Depth)});
}

Expr address(const void *Variable, bool Hidden) {
  return ExprPool::intern({.Kind = Op::Address, .Tag = Variable, .Hidden = Hidden});
}

Expr load(Expr Address, unsigned Bytes, bool Signed) {
  return ExprPool::intern(
      {.Kind = Op::Load, .Value = Bytes, .Signed = Signed, .Operands = {Address}});
}

Expr opaque(const void *Tag, Depths Varies, Int Low, Int High) {
  return ExprPool::intern({.Kind = Op::Opaque,
                           .Tag = Tag,
                           .Low = Low,
                           .High = High,
                           .Varies = Varies,
                           .Irregular = Varies,
                           .Hidden = true});
}

Expr temporary(const void *Inspection, bool Greatest, unsigned LoadDepth) {
  return ExprPool::intern({.Kind = Op::Temporary,
                           .Value = Greatest,
                           .Tag = Inspection,
                           .Low = leastOf(64, true),
                           .High = greatestOf(64, true),
                           .LoadDepth = LoadDepth});
}

Expr wrap(Expr E, unsigned Bits, bool Signed) {
  Int Least = leastOf(Bits, Signed);
  if (E->High < Unbounded && E->Low > -Unbounded) {
    Int Periods = floorDivide(E->Low - Least, power(Bits));
    if (Periods == floorDivide(E->High - Least, power(Bits)))
      return E - Periods * power(Bits);
  }
  if (E->Kind == Op::Wrap && E->Value >= Bits)
    return wrap(E->Operands[0], Bits, Signed);
  return ExprPool::intern({.Kind = Op::Wrap, .Value = Bits, .Signed = Signed, .Operands = {E}});
}

static Expr extreme(Op Kind, ArrayRef<Expr> Operands) {
  auto Beats = [&](Expr A, Expr B) { return (Kind == Op::Max ? A - B : B - A)->Low >= 0; };
  SmallVector<Expr> Kept;
  for (const Expr &Operand : Operands)
    for (Expr E : Operand->Kind == Kind ? ArrayRef(Operand->Operands) : ArrayRef(Operand)) {
      if (any_of(Kept, [&](Expr Old) { return Beats(Old, E); }))
        continue;
      erase_if(Kept, [&](Expr Old) { return Beats(E, Old); });
      Kept.push_back(E);
    }
  std::sort(Kept.begin(), Kept.end());
  return Kept.size() == 1 ? Kept[0] : make(Kind, Kept);
}

Expr minimum(ArrayRef<Expr> Operands) { return extreme(Op::Min, Operands); }
Expr maximum(ArrayRef<Expr> Operands) { return extreme(Op::Max, Operands); }

Expr select(Expr Condition, Expr Then, Expr Else) {
  if (Condition->isConstant())
    return Condition->Value ? Then : Else;
  if (Then == Else)
    return Then;
  if (Condition->Kind == Op::NonNegative) {
    auto Tests = [&](Expr Gap) { return is_contained({Gap, Gap - 1}, Condition->Operands[0]); };
    if (Tests(Then - Else))
      return maximum({Then, Else});
    if (Tests(Else - Then))
      return minimum({Then, Else});
  }
  return make(Op::Select, {Condition, Then, Else});
}

static Int fold(Op Kind, Int A, Int B) {
  switch (Kind) {
  case Op::FloorDiv:
    return B ? floorDivide(A, B) : 0;
  case Op::Div:
    return B ? A / B : 0;
  case Op::Rem:
    return B ? A % B : 0;
  case Op::BitAnd:
    return A & B;
  case Op::BitOr:
    return A | B;
  case Op::BitXor:
    return A ^ B;
  default:
    return checked(saturatedProduct(A, power(B & 63)));
  }
}

Expr binary(Op Kind, Expr A, Expr B) {
  if (A->isConstant() && B->isConstant())
    return fold(Kind, A->Value, B->Value);
  if (Kind == Op::Div && A->Low >= 0 && B->Low >= 0)
    Kind = Op::FloorDiv;
  if (is_contained({Op::FloorDiv, Op::Div, Op::Rem}, Kind) && B->isConstant() && B->Value) {
    Int Rest = Kind == Op::FloorDiv ? constantTerm(A) : 0;
    SmallVector<Term> Terms = terms(A - Rest);
    if (all_of(Terms, [&](const Term &T) { return T.Weight % B->Value == 0; })) {
      for (Term &T : Terms)
        T.Weight /= B->Value;
      return Kind == Op::Rem ? Expr(0) : sum(Terms) + floorDivide(Rest, B->Value);
    }
  }
  return make(Kind, {A, B});
}

Expr le(Expr A, Expr B) {
  Expr Gap = B - A;
  return Gap->Low >= 0 ? Expr(1) : Gap->High < 0 ? Expr(0) : make(Op::NonNegative, Gap);
}

Expr lt(Expr A, Expr B) { return le(A + 1, B); }

Expr eq(Expr A, Expr B) {
  Expr Gap = B - A;
  if (Gap->isConstant() || Gap->Low > 0 || Gap->High < 0)
    return Gap == 0;
  if (terms(Gap)[0].Weight < 0)
    Gap = Gap * -1;
  // In C, `(a || b) == 0` goes through an integer, which would hide how many cases there are.
  if (Gap->Kind == Op::Select && Gap->Operands[1] == 1 && Gap->Operands[2] == 0)
    return negate(Gap->Operands[0]);
  return make(Op::Zero, Gap);
}

static Expr opposite(Expr Condition) {
  ArrayRef<Expr> Operands = Condition->Operands;
  switch (Condition->Kind) {
  case Op::Constant:
    return !Condition->Value;
  case Op::NonNegative:
    return lt(Operands[0], 0);
  case Op::Zero:
    return make(Op::NonZero, Operands);
  case Op::NonZero:
    return make(Op::Zero, Operands);
  default:
    auto Negated = to_vector(map_range(Operands, negate));
    return Condition->Kind == Op::And ? anyOf(Negated) : allOf(Negated);
  }
}

Expr negate(Expr Condition) {
  return Condition->Opposite ? Condition->Opposite : Condition->Opposite = opposite(Condition);
}

static Expr connect(Op Kind, ArrayRef<Expr> Conditions) {
  const Expr Decisive = Kind == Op::Or, Neutral = Kind == Op::And;
  SmallVector<Expr> Kept;
  for (const Expr &Condition : Conditions)
    for (Expr E : Condition->Kind == Kind ? ArrayRef(Condition->Operands) : ArrayRef(Condition)) {
      if (E == Decisive)
        return Decisive;
      if (E == Neutral || is_contained(Kept, E))
        continue;
      if (E->Kind != Op::And && E->Kind != Op::Or && is_contained(Kept, negate(E)))
        return Decisive;
      Kept.push_back(E);
    }
  return Kept.empty() ? Neutral : Kept.size() == 1 ? Kept[0] : make(Kind, Kept);
}

Expr allOf(ArrayRef<Expr> Conditions) { return connect(Op::And, Conditions); }
Expr anyOf(ArrayRef<Expr> Conditions) { return connect(Op::Or, Conditions); }

static Expr rebuild(Expr Old, ArrayRef<Expr> Operands) {
  switch (Old->Kind) {
  case Op::Sum: {
    Expr Total = Old->Value;
    for (auto [Operand, Weight] : zip(Operands, Old->Weights))
      Total = Total + Operand * Weight;
    return Total;
  }
  case Op::Product: {
    Expr Total = 1;
    for (Expr Operand : Operands)
      Total = Total * Operand;
    return Total;
  }
  case Op::Group:
    return Operands[0];
  case Op::Load:
    return load(Operands[0], Old->Value, Old->Signed);
  case Op::Wrap:
    return wrap(Operands[0], Old->Value, Old->Signed);
  case Op::Min:
  case Op::Max:
    return extreme(Old->Kind, Operands);
  case Op::Select:
    return select(Operands[0], Operands[1], Operands[2]);
  case Op::NonNegative:
    return le(0, Operands[0]);
  case Op::Zero:
    return eq(0, Operands[0]);
  case Op::NonZero:
    return negate(eq(0, Operands[0]));
  case Op::And:
  case Op::Or:
    return connect(Old->Kind, Operands);
  default:
    return binary(Old->Kind, Operands[0], Operands[1]);
  }
}

static Expr rewrite(Expr E, function_ref<Expr(Expr)> Replace, DenseMap<const Node *, Expr> &Done) {
  if (Expr Known = Done.lookup(E.node()))
    return Known;
  Expr Result = Replace(E);
  if (!Result) {
    SmallVector<Expr, 2> Operands;
    for (Expr Operand : E->Operands)
      Operands.push_back(rewrite(Operand, Replace, Done));
    Result = Operands == E->Operands ? E : rebuild(E, Operands);
  }
  return Done[E.node()] = Result;
}

Expr rewrite(Expr E, function_ref<Expr(Expr)> Replace) {
  DenseMap<const Node *, Expr> Done;
  return rewrite(E, Replace, Done);
}

Expr substitute(Expr E, unsigned Depth, Expr Value) {
  return rewrite(E, [&](Expr Part) {
    return !(Part->Varies & depthBit(Depth)) ? Part : Part->Kind == Op::Counter ? Value : Expr();
  });
}

Expr atFirstIteration(Expr E, Depths Of) {
  return rewrite(E, [&](Expr Part) {
    return !(Part->Varies & Of) ? Part : Part->Kind == Op::Counter ? Expr(0) : Expr();
  });
}

Expr prime(Expr E) {
  if (E->Twin)
    return E->Twin;
  return E->Twin = rewrite(E, [](Expr Part) {
           if (!Part->Varies)
             return Part;
           if (Part->Twin)
             return Part->Twin;
           if (Part->Kind == Op::Counter)
             return counter(Part->Value + Primed);
           if (Part->Kind == Op::Opaque)
             return opaque(Part->Tag, Part->Varies << Primed, Part->Low, Part->High);
           return Expr();
         });
}

void walk(Expr E, function_ref<bool(Expr)> Visit) {
  SmallPtrSet<const Node *, 16> Seen;
  for (SmallVector<Expr> Pending{E}; !Pending.empty();) {
    Expr Next = Pending.pop_back_val();
    if (Seen.insert(Next.node()).second && Visit(Next))
      Pending.append(Next->Operands.rbegin(), Next->Operands.rend());
  }
}

Expr without(Expr Condition, function_ref<bool(Expr)> Unwanted, bool Truth) {
  return rewrite(Condition, [&](Expr Part) {
    if (Part->Kind == Op::And || Part->Kind == Op::Or)
      return Expr();
    return Unwanted(Part) ? Expr(Truth) : Part;
  });
}

Expr slope(Expr E, unsigned Depth) {
  Expr Slope = 0;
  for (const Term &T : terms(E)) {
    if (!(T.Atom->Varies & depthBit(Depth)))
      continue;
    SmallVector<Expr> Others = factors(T.Atom);
    auto *Found = find(Others, counter(Depth));
    if (Found == Others.end())
      return {};
    Others.erase(Found);
    Slope = Slope + product(Others) * T.Weight;
  }
  return Slope->Varies & depthBit(Depth) ? Expr() : Slope;
}

} // namespace pcc
