#include "Effects/Cleanup.h"
#include "Legality/Cost.h"
#include "Legality/Encoding/Wording.h"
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
  /// For an expression that is safe to evaluate from left to right, as the program's tests are.
  json::Value expression(Expr E) const;
  /// For one from the proof, which may hold loads from both sides of a condition.
  json::Value prepared(Expr E);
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
  void refuseSweepPastAssertion(const Sweep &Over, ArrayRef<Expr> Values) const;
  void prepareScan(const Scan &S);
  Expr whenReadable(Expr E) const;
  bool isChecked(Expr Condition) const;
  /// `Failure` is for PCC_STATS, and empty if the loop only has too few iterations.
  void check(Expr Condition, const std::string &Failure);
  /// Without a `Failure`, it is the opposite of the condition.
  void require(Expr Condition, const std::string &Failure = "");
  void require(const Evaluator::Assumption &Assumed);
  std::string let(json::Value Value);
  void walkAhead(const Walk &W);

  LoopContext &Q;
  const Count &Top;
  bool CountKnown = false;
  json::Array Steps;
  std::map<Expr, std::string> Names;
  /// Temporaries that hold a load if the loop makes it, and otherwise a value that does no harm.
  std::map<Expr, std::string> Optional;
  bool UsesOptional = false;
  unsigned Lets = 0;
  std::map<const Scan *, std::string> ScanNames;
  SmallPtrSet<const Node *, 32> Prepared, Checked;
};

} // namespace

json::Value Encoder::expression(Expr E) const {
  if (auto Named = Names.find(E); Named != Names.end())
    return json::Array{"temporary", Named->second};
  if (auto Named = Optional.find(E); UsesOptional && Named != Optional.end())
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

json::Value Encoder::prepared(Expr E) {
  prepare(E);
  SaveAndRestore Mode(UsesOptional, true);
  return expression(E);
}

Expr Encoder::whenRead(Expr Load) const {
  if (auto [Possibly, Exact] = Q.Values.reading(Load); Exact)
    return Possibly;
  SmallVector<Expr> Occasions;
  for (LoadInst *Reader : Q.Values.wholeReadersOf(Load)) {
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

bool Encoder::isChecked(Expr Condition) const {
  return all_of(conjuncts(Condition), [&](Expr Part) { return Checked.contains(Part.node()); });
}

void Encoder::check(Expr Condition, const std::string &Failure) {
  for (Expr Part : conjuncts(Condition))
    if (Checked.insert(Part.node()).second)
      Steps.push_back(json::Array{"require", expression(Part), Failure});
}

void Encoder::require(Expr Condition, const std::string &Failure) {
  prepare(Condition);
  SaveAndRestore Mode(UsesOptional, true);
  for (Expr Part : conjuncts(Condition))
    if (!isChecked(Part))
      check(Part, Failure.empty() ? inWords(negate(Part)) : Failure);
}

void Encoder::require(const Evaluator::Assumption &Assumed) {
  if (!isChecked(Assumed.Condition))
    require(Assumed.Condition,
            Assumed.Subject ? inWords(Q.Where, Q.Values, Assumed.Subject) + " may wrap" : "");
}

std::string Encoder::let(json::Value Value) {
  std::string Name = "t" + std::to_string(Lets++);
  Steps.push_back(json::Array{"let", Name, std::move(Value)});
  return Name;
}

void Encoder::prepareLoad(Expr Load) {
  Expr Read = whenRead(Load);
  if (!Read) {
    ArrayRef<LoadInst *> Readers = Q.Values.readersOf(Load);
    throw Obstacle(Reason::UnnamedValue, Group{Load}.name(),
                   Readers.empty() ? nullptr : Readers[0]);
  }
  auto Failure = [&] { return inWords(Load) + " may not be readable"; };
  Expr Possibly = Q.Values.reading(Load).Possibly;
  if (isChecked(Possibly) || isChecked(Read)) {
    if (!isChecked(Read))
      check(Read, Failure());
    Names[Load] = let(expression(Load));
    return;
  }
  // The proof holds for any value of a load that the loop never makes. As a size, a step or a
  // divisor, 1 passes the most checks.
  if (Read != Possibly)
    check(anyOf({Read, negate(Possibly)}), Failure());
  Optional[Load] = let(json::Array{"select", expression(Read), expression(Load), expression(1)});
}

/// An assertion may be all that keeps the serial loop from the data of its later iterations.
void Encoder::refuseSweepPastAssertion(const Sweep &Over, ArrayRef<Expr> Values) const {
  if (Q.isOptimistic() || !hadAssertion(Q.Where.function()))
    return;
  SmallVector<Expr> Evaluated(Values);
  Evaluated.push_back(Over.When);
  for (const Sweep::Level &Level : Over.Nest)
    Evaluated.push_back(Level.Trips);
  for (Expr E : Evaluated)
    walk(E, [&](Expr Part) {
      if (Part->Kind != Op::Load || !Part->Varies)
        return true;
      ArrayRef<LoadInst *> Readers = Q.Values.readersOf(Part);
      throw Obstacle(Reason::UnnamedValue, Group{Part}.name(),
                     Readers.empty() ? nullptr : Readers[0]);
    });
}

void Encoder::prepareScan(const Scan &S) {
  if (ScanNames.contains(&S))
    return;
  refuseSweepPastAssertion(S.Over, S.Value);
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
                              expression(S.Over.When), prepared(S.Value)});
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
        require(allOf({le(-Limit, Factor), le(Factor, Limit)}));
}

/// When E can be evaluated as it stands; 0 if no guard can tell.
Expr Encoder::whenReadable(Expr E) const {
  SmallVector<Expr> Needs;
  walk(E, [&](Expr Part) {
    if (Names.contains(Part))
      return false;
    if (Part->Kind == Op::Load)
      Needs.push_back(whenRead(Part) ? whenRead(Part) : 0);
    if (Part->Kind != Op::Select)
      return true;
    Expr Test = Part->Operands[0];
    Needs.push_back(
        allOf({whenReadable(Test), anyOf({negate(Test), whenReadable(Part->Operands[1])}),
               anyOf({Test, whenReadable(Part->Operands[2])})}));
    return false;
  });
  std::reverse(Needs.begin(), Needs.end());
  return allOf(Needs);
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
  if (S.Step)
    Result["step"] = prepared(S.Step);
  return Result;
}

json::Value Encoder::buffer(const Buffer &B) {
  json::Value Element = nullptr;
  if (B.Element)
    Element =
        json::Array{B.Element->getScalarSizeInBits() / 8, kindOf(*B.Element, false), B.Combiner};
  return json::Array{variable(*B.Of),
                     B.PointerOffset ? json::Value(int64_t(*B.PointerOffset)) : nullptr,
                     prepared(B.Low),
                     prepared(B.High),
                     B.CopyIn,
                     std::move(Element),
                     B.Redirected ? json::Value(*B.Of->Size) : nullptr,
                     B.Of->Escapes,
                     B.InContext ? json::Value(B.Of->PointeeSize) : nullptr};
}

json::Value Encoder::claim(const Claim &C) {
  refuseSweepPastAssertion(C.Over, {C.Low, C.High});
  prepare(C.Low);
  prepare(C.High);
  json::Array Result{nest(C.Over), expression(C.Over.When)};
  // The bounds of a box repeat its sizes many times, each with the pointers that lead to it.
  constexpr unsigned LargestSpelledOut = 60;
  SmallVector<Expr> Loads;
  for (Expr End : {C.Low, C.High})
    walk(End, [&](Expr Part) {
      if (Part->Kind == Op::Load && Part->Varies && !is_contained(Loads, Part))
        Loads.push_back(Part);
      return Part->Kind != Op::Load;
    });
  if (C.Low->Size + C.High->Size <= LargestSpelledOut)
    Loads.clear();
  json::Array Values;
  auto NameOf = [](Expr Load) { return "v" + std::to_string(Load->Age); };
  for (Expr Load : Loads)
    Values.push_back(json::Array{NameOf(Load), prepared(Load)});
  for (Expr Load : Loads)
    Names[Load] = NameOf(Load);
  for (Expr End : {C.Low, C.High})
    Result.push_back(prepared(wrap(End, 64, true)));
  Result.push_back(C.Owned ? expression(C.Owner ? C.Owner : counter(0)) : nullptr);
  Result.push_back(C.Writes);
  Result.insert(Result.end(), Values.begin(), Values.end());
  for (Expr Load : Loads)
    Names.erase(Load);
  return Result;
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

static std::string sharingInWords(const Threading &Plan) {
  constexpr size_t MostNames = 4;
  SmallVector<std::string> Arrays;
  for (Expr Base : Plan.ClaimedWrites)
    if (std::string Name = arrayInWords(Base); !is_contained(Arrays, Name))
      Arrays.push_back(Name);
  if (Arrays.size() > MostNames) {
    Arrays.truncate(MostNames);
    Arrays.back() = "others";
  }
  return "iterations may meet in " + join(Arrays, " or ");
}

json::Object Encoder::run() {
  if (Q.Walked)
    walkAhead(*Q.Walked);
  check(substitute(Top.Stays, 0, 0), "");
  for (const auto &Assumed : Q.Values.assumptions().take_front(Q.Values.countAssumptions()))
    require(Assumed);
  prepare(Top.Trips);
  if (!Top.Trips->isConstant() && !Names.contains(Top.Trips))
    Names[Top.Trips] = let(prepared(Top.Trips));
  // A single trip gets no threads, but its work decides whether the loops inside ask for them.
  check(allOf({le(1, Top.Trips), le(Top.Trips, MostTrips)}), "");
  CountKnown = true;
  for (const auto &Assumed : Q.Values.assumptions())
    require(Assumed);

  constexpr Int Guess = 32;
  Cost Estimate(Q, Guess, [&](Expr Trips) { return select(whenReadable(Trips), Trips, Guess); });
  Expr Work = Estimate.work();
  json::Object Result{{"trips", expression(Top.Trips)},
                      {"work", expression(Work)},
                      {"least_work", expression(Estimate.overhead() * WorkPerOverhead)},
                      {"sets_errno", Q.Where.setsErrno()}};
  if (Q.Result.Tiled) {
    Cost Least(Q, 1, [&](Expr Trips) { return select(whenReadable(Trips), Trips, 1); });
    Result["columns"] = expression(Least.trips(*Q.Result.Tiled));
  }
  Result["setup"] = std::exchange(Steps, {});

  // A pointer is followed only once the memory that holds it is known not to be written.
  std::vector<Expr> Requirements = Q.Result.Requirements;
  stable_sort(Requirements, [](Expr A, Expr B) { return A->LoadDepth < B->LoadDepth; });
  for (Expr Condition : Requirements) {
    auto Overlap = Q.Result.Overlaps.find(Condition);
    require(Condition, Overlap == Q.Result.Overlaps.end() ? "" : Overlap->second);
  }
  for (Expr Pointer : Q.Result.MayBeErrno) {
    json::Array IsErrno{"eq", prepared(Pointer), json::Array{"errno"}};
    Steps.push_back(json::Array{"require", json::Array{"not", std::move(IsErrno)},
                                inWords(Pointer) + " points to errno"});
  }
  json::Array Scalars, Buffers, Claims;
  for (const Scalar &S : Q.Result.Scalars)
    Scalars.push_back(scalar(S));
  for (const Buffer &B : Q.Result.Buffers) {
    Buffers.push_back(buffer(B));
    // Each thread clears and combines its copy, which must not outweigh the loop.
    constexpr Int SmallBuffer = 1 << 16;
    if (Expr Bytes = B.High - B.Low;
        B.Element && Bytes->High > SmallBuffer && !Bytes->isConstant()) {
      Expr Cycles = Top.Trips * minimum({Estimate.iteration(Q.Where.loop()), power(20)});
      json::Array Fits{"le", prepared(Bytes), expression(maximum({SmallBuffer, Cycles}))};
      Steps.push_back(json::Array{"require", std::move(Fits),
                                  "copies of " + B.Of->Name + " would outweigh the loop"});
    }
  }
  for (const Claim &C : Q.Result.Claims)
    Claims.push_back(claim(C));
  if (!Claims.empty())
    Steps.push_back(json::Array{"disjoint", std::move(Claims), sharingInWords(Q.Result)});
  Result["guard"] = std::move(Steps);
  Result["scalars"] = std::move(Scalars);
  Result["buffers"] = std::move(Buffers);
  return Result;
}

json::Object encodeThreading(LoopContext &Q) { return Encoder(Q).run(); }

} // namespace pcc
