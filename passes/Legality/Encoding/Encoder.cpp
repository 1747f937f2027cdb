#include "Legality/Cost.h"
#include "Legality/Threading.h"

using namespace llvm;

namespace pcc {

json::Value encodePlace(const DILocation &Place) {
  return json::Array{toHex(Place.getFilename()), Place.getLine(), Place.getColumn()};
}

json::Value encodeObstacle(const Obstacle &Why) {
  json::Array Places;
  for (const DILocation *Place : Why.Places)
    Places.push_back(encodePlace(*Place));
  return json::Array{Why.Code, Why.Subject, std::move(Places)};
}

json::Value encodeVariable(const Region &Where, const Variable &V) {
  if (V.Name.empty())
    throw Obstacle(Reason::UnnamedValue);
  return json::Array{V.Name, V.IsGlobal, V.IsReference, V.IsGlobal && Where.hides(V)};
}

static StringRef kindOf(const Type &Cell, bool Unsigned) {
  if (Cell.isIntegerTy() && Cell.getIntegerBitWidth() <= 64)
    return Unsigned ? "unsigned" : "signed";
  return Cell.isPointerTy() ? "pointer" : Cell.isFloatTy() || Cell.isDoubleTy() ? "float" : "bytes";
}

static StringRef operatorOf(Op Kind) {
  static const std::map<Op, StringRef> Names = {
      {Op::Product, "mul"},   {Op::Min, "min"},           {Op::Max, "max"},
      {Op::Select, "select"}, {Op::FloorDiv, "floordiv"}, {Op::Div, "div"},
      {Op::Rem, "rem"},       {Op::BitAnd, "bitand"},     {Op::BitOr, "bitor"},
      {Op::BitXor, "bitxor"}, {Op::Shl, "shl"},           {Op::And, "and"},
      {Op::Or, "or"}};
  return Names.at(Kind);
}

namespace {

class Encoder {
public:
  explicit Encoder(LoopContext &Q) : Q(Q), Top(Q.Values.outermost()) {}
  json::Object run();

private:
  json::Value variable(const Variable &V) const { return encodeVariable(Q.Where, V); }
  json::Value expression(Expr E) const;
  json::Value slot(const Slot &S, bool Unsigned) const;
  json::Value scalar(const Scalar &S);
  json::Value buffer(const Buffer &B);
  json::Value claim(const Claim &C);
  json::Array nest(const Sweep &Over) const;

  /// When the serial loop is sure to make this invariant load; null if no guard can tell.
  Expr whenRead(Expr Load) const;
  /// Emits the steps after which E can be evaluated.
  void prepare(Expr E);
  void prepareLoad(Expr Load);
  void prepareScan(const Scan &S);
  Expr ifReadable(Expr E, Expr Otherwise) const;
  void check(Expr Condition);
  void require(Expr Condition);
  void let(Expr Value);
  void walkAhead(const Walk &W);

  LoopContext &Q;
  const Count &Top;
  bool CountKnown = false;
  json::Array Steps;
  std::map<Expr, std::string> Names;
  std::map<const Scan *, std::string> ScanNames;
  SmallPtrSet<const Node *, 32> Prepared, Checked;
};

} // namespace

json::Value Encoder::expression(Expr E) const {
  if (auto Named = Names.find(E); Named != Names.end())
    return json::Array{"temporary", Named->second};
  auto First = [&] { return expression(E->Operands[0]); };
  switch (E->Kind) {
  case Op::Constant:
    return json::Array{"constant", decimal(E->Value)};
  case Op::Sum: {
    json::Array Result{"add"};
    for (const Term &T : terms(E))
      if (T.Weight == 1 || T.Atom->isConstant())
        Result.push_back(expression(T.Atom * T.Weight));
      else
        Result.push_back(json::Array{"mul", expression(T.Weight), expression(T.Atom)});
    return Result.size() == 2 ? std::move(Result[1]) : std::move(Result);
  }
  case Op::Group:
    return First();
  case Op::Counter:
    return json::Array{"temporary", "k" + decimal(E->Value)};
  case Op::Address:
    return json::Array{"address", variable(variableAt(E))};
  case Op::Load:
    return json::Array{"load", First(), int(E->Value), E->Signed};
  case Op::Opaque:
    throw Obstacle(Reason::UnnamedValue);
  case Op::Temporary:
    return json::Array{"temporary", (E->Value ? "high" : "low") +
                                        ScanNames.at(static_cast<const Scan *>(E->Tag))};
  case Op::Wrap:
    return json::Array{"wrap", First(), int(E->Value), E->Signed};
  case Op::NonNegative:
    return json::Array{"le", expression(0), First()};
  case Op::Zero:
    return json::Array{"eq", expression(0), First()};
  case Op::NonZero:
    return json::Array{"not", expression(negate(E))};
  default:
    json::Array Result{operatorOf(E->Kind)};
    for (Expr Operand : E->Operands)
      Result.push_back(expression(Operand));
    return Result;
  }
}

static bool isInVariable(Expr Load) {
  Int Offset = constantTerm(Load->Operands[0]);
  Expr Object = Load->Operands[0] - Offset;
  auto Within = [&](uint64_t Size) { return Offset >= 0 && Offset + Load->Value <= Size; };
  if (Object->Kind == Op::Address)
    return !variableAt(Object).StandIn->hasExternalWeakLinkage() &&
           Within(variableAt(Object).Size.value_or(0));
  return Object->Kind == Op::Load && Object->Operands[0]->Kind == Op::Address &&
         Within(variableAt(Object->Operands[0]).ReferentSize);
}

Expr Encoder::whenRead(Expr Load) const {
  if (isInVariable(Load))
    return 1;
  SmallVector<Expr> Occasions;
  for (LoadInst *Reader : Q.Values.readersOf(Load)) {
    Expr Domain = atFirstIteration(Q.Values.domain(Reader->getParent()), ~depthBit(0));
    SmallVector<Expr> Iterations{0};
    if (CountKnown)
      Iterations.append({Top.Trips - 1, binary(Op::FloorDiv, Top.Trips, 2)});
    for (Expr Iteration : Iterations)
      if (Expr Then = substitute(Domain, 0, Iteration); !Then->Hidden)
        Occasions.push_back(Then);
  }
  Expr Any = anyOf(Occasions);
  return Any == 0 ? Expr() : allOf({Any, followsNoNull(Q, Load)});
}

void Encoder::check(Expr Condition) {
  for (Expr Part : conjuncts(Condition))
    if (Checked.insert(Part.node()).second)
      Steps.push_back(json::Array{"require", expression(Part)});
}

void Encoder::require(Expr Condition) {
  prepare(Condition);
  check(Condition);
}

void Encoder::let(Expr Value) {
  if (Value->isConstant() || Names.contains(Value))
    return;
  std::string Name = "t" + std::to_string(Names.size());
  Steps.push_back(json::Array{"let", Name, expression(Value)});
  Names[Value] = Name;
}

void Encoder::prepareLoad(Expr Load) {
  Expr Read = whenRead(Load);
  if (!Read) {
    ArrayRef<LoadInst *> Readers = Q.Values.readersOf(Load);
    throw Obstacle(Reason::UnnamedValue, Group{Load}.name(),
                   Readers.empty() ? nullptr : Readers[0]);
  }
  check(Read);
  let(Load);
}

void Encoder::prepareScan(const Scan &S) {
  if (ScanNames.contains(&S))
    return;
  prepare(S.Value);
  for (const Sweep::Level &Level : S.Over.Nest)
    walk(Level.Trips, [&](Expr Part) {
      if (Part->Kind == Op::Temporary)
        prepare(Part);
      return true;
    });
  std::string Name = std::to_string(ScanNames.size());
  ScanNames[&S] = Name;
  Steps.push_back(json::Array{"scan", "low" + Name, "high" + Name, nest(S.Over),
                              expression(S.Over.When), expression(S.Value)});
}

void Encoder::prepare(Expr E) {
  if (!Prepared.insert(E.node()).second)
    return;
  for (Expr Operand : E->Operands)
    prepare(Operand);
  if (E->Kind == Op::Load && !E->Varies)
    prepareLoad(E);
  if (E->Kind == Op::Temporary)
    prepareScan(*static_cast<const Scan *>(E->Tag));
  // Guards are evaluated in 128 bits.
  constexpr unsigned ProductBits = 96;
  if (E->Kind == Op::Product && std::max(E->High, -E->Low) > power(ProductBits))
    for (Expr Factor : E->Operands)
      if (Int Limit = power(ProductBits / E->Operands.size()); !Factor->Varies)
        check(allOf({le(-Limit, Factor), le(Factor, Limit)}));
}

Expr Encoder::ifReadable(Expr E, Expr Otherwise) const {
  SmallVector<Expr> Needs;
  walk(E, [&](Expr Part) {
    if (Part->Kind == Op::Load && !Names.contains(Part))
      Needs.push_back(whenRead(Part));
    return !Names.contains(Part);
  });
  std::reverse(Needs.begin(), Needs.end());
  return is_contained(Needs, Expr()) ? Otherwise : select(allOf(Needs), E, Otherwise);
}

json::Array Encoder::nest(const Sweep &Over) const {
  json::Array Levels;
  for (const Sweep::Level &Level : Over.Nest)
    Levels.push_back(
        json::Array{"k" + std::to_string(depthOf(*Level.Of)), expression(Level.Trips)});
  return Levels;
}

json::Value Encoder::slot(const Slot &S, bool Unsigned) const {
  return json::Array{variable(*S.Of), S.Offset, S.Size, kindOf(*S.Entering->getType(), Unsigned)};
}

json::Value Encoder::scalar(const Scalar &S) {
  static constexpr std::array Roles{"induction", "private",  "last-written",
                                    "reduction", "extremum", "cursor"};
  json::Array Slots;
  for (const Slot *Member : S.Slots)
    Slots.push_back(slot(*Member, S.Unsigned && Slots.empty()));
  json::Object Result{{"role", Roles[size_t(S.Is)]},
                      {"slots", std::move(Slots)},
                      {"operator", S.Operator},
                      {"keep_last", S.KeepLast},
                      {"unwritten", S.Unwritten ? json::Value(int64_t(*S.Unwritten)) : nullptr}};
  if (S.Step) {
    prepare(S.Step);
    Result["step"] = expression(S.Step);
  }
  return Result;
}

json::Value Encoder::buffer(const Buffer &B) {
  prepare(B.Low);
  prepare(B.High);
  json::Value Element = nullptr;
  if (B.Element)
    Element =
        json::Array{B.Element->getScalarSizeInBits() / 8, kindOf(*B.Element, false), B.Combiner};
  return json::Array{variable(*B.Of),
                     B.PointerOffset ? json::Value(int64_t(*B.PointerOffset)) : nullptr,
                     expression(B.Low),
                     expression(B.High),
                     B.CopyIn,
                     std::move(Element),
                     B.Redirected ? json::Value(*B.Of->Size) : nullptr};
}

json::Value Encoder::claim(const Claim &C) {
  prepare(C.Low);
  prepare(C.High);
  return json::Array{nest(C.Over),
                     expression(C.Over.When),
                     expression(wrap(C.Low, 64, true)),
                     expression(wrap(C.High, 64, true)),
                     C.Owned ? expression(counter(0)) : nullptr,
                     C.Writes};
}

void Encoder::walkAhead(const Walk &W) {
  json::Value First = expression(W.Here);
  Names[W.Here] = "cursor";
  Steps.push_back(json::Array{"walk", "length", "cursor", std::move(First), expression(W.Stays),
                              expression(W.Next)});
  Names.erase(W.Here);
  Names[W.Length] = "length";
  Prepared.insert(W.Length.node());
}

json::Object Encoder::run() {
  if (Q.Walked)
    walkAhead(*Q.Walked);
  check(substitute(Top.Stays, 0, 0));
  for (const auto &Assumed : Q.Values.assumptions().take_front(Q.Values.countAssumptions()))
    require(Assumed.Condition);
  prepare(Top.Trips);
  let(Top.Trips);
  // A single trip gets no threads, but its work decides whether the loops inside ask for them.
  check(allOf({le(1, Top.Trips), le(Top.Trips, MostTrips)}));
  CountKnown = true;
  for (const auto &Assumed : Q.Values.assumptions())
    require(Assumed.Condition);

  constexpr Int Guess = 32;
  Cost Estimate(Q, Guess, [&](Expr Trips) { return ifReadable(Trips, Guess); });
  Expr Work = Estimate.work();
  json::Object Result{{"trips", expression(Top.Trips)},
                      {"work", expression(Work)},
                      {"least_work", expression(Estimate.overhead() * WorkPerOverhead)},
                      {"sets_errno", Q.Where.setsErrno()}};
  Result["setup"] = std::exchange(Steps, {});

  // A pointer is followed only once the memory that holds it is known not to be written.
  std::vector<Expr> Requirements = Q.Result.Requirements;
  stable_sort(Requirements, [](Expr A, Expr B) { return A->LoadDepth < B->LoadDepth; });
  for (Expr Condition : Requirements)
    require(Condition);
  for (Expr Pointer : Q.Result.MayBeErrno) {
    prepare(Pointer);
    json::Array IsErrno{"eq", expression(Pointer), json::Array{"errno"}};
    Steps.push_back(json::Array{"require", json::Array{"not", std::move(IsErrno)}});
  }
  json::Array Scalars, Buffers, Claims;
  for (const Scalar &S : Q.Result.Scalars)
    Scalars.push_back(scalar(S));
  for (const Buffer &B : Q.Result.Buffers) {
    Buffers.push_back(buffer(B));
    // Each thread clears and combines its copy, which must not outweigh the loop.
    constexpr Int SmallBuffer = 1 << 16;
    if (Expr Bytes = B.High - B.Low; B.Element && !Bytes->isConstant())
      check(le(Bytes, maximum({SmallBuffer, Top.Trips * minimum({Estimate.iteration(Q.Where.loop()),
                                                                 power(20)})})));
  }
  for (const Claim &C : Q.Result.Claims)
    Claims.push_back(claim(C));
  if (!Claims.empty())
    Steps.push_back(json::Array{"disjoint", std::move(Claims)});
  Result["guard"] = std::move(Steps);
  Result["scalars"] = std::move(Scalars);
  Result["buffers"] = std::move(Buffers);
  return Result;
}

json::Object encodeThreading(LoopContext &Q) { return Encoder(Q).run(); }

} // namespace pcc
