/// Joins units and dependences into one graph.

#include "Addresses.h"

using namespace llvm;

namespace pcc {

using namespace peg;

struct PegBuilder::State {
  Program Whole;
  std::map<std::pair<const Body *, const Loop *>, Dependences> Scopes = {};

  const Dependences &dependences(const Body &Code, const Loop *Scope) {
    auto [Known, IsNew] = Scopes.try_emplace({&Code, Scope});
    if (IsNew)
      Known->second = findDependences(Whole, Code, Scope);
    return Known->second;
  }
};

namespace {

class Assembly {
public:
  explicit Assembly(PegBuilder::State &Shared) : Shared(Shared) {}

  void addNode(const Unit &U);
  /// The units within `Root`, which has its node already.
  void addUnits(const Body &Code, const Unit &Root);
  void addFunction(const Body &Code);
  /// The calls and the carried dependences of all that was added. In the graph of one loop,
  /// leaving an inner loop is no exit.
  void connect(bool EveryExit);
  void addScope(const Dependences &Found, bool WithOutside);
  Peg finish();

private:
  void addLinks(const Dependences &Found, Peg::Reach Extent, int Carrier = -1);

  PegBuilder::State &Shared;
  Peg Graph;
  DenseMap<const Unit *, unsigned> Numbers;
  SetVector<const Body *> Bodies;
  SmallPtrSet<const Reference *, 32> Listed;
};

} // namespace

void Assembly::addNode(const Unit &U) {
  if (Numbers.try_emplace(&U, Graph.Nodes.size()).second)
    Graph.Nodes.push_back(U.Shown);
}

void Assembly::addUnits(const Body &Code, const Unit &Root) {
  Bodies.insert(&Code);
  SmallPtrSet<const Unit *, 32> Within{&Root};
  DenseMap<unsigned, unsigned> Statements;
  for (const Unit &U : Code.Units) {
    if (&U != &Root && !Within.contains(U.Parent))
      continue;
    Within.insert(&U);
    addNode(U);
    if (U.Parent)
      Graph.Edges.push_back({Peg::EdgeKind::Contains,
                             Numbers.at(&U == &Root ? &Code.Units.front() : U.Parent),
                             Numbers.at(&U)});
    for (unsigned Index : U.Statements) {
      Statements[Index] = Graph.Statements.size();
      Graph.Statements.push_back({Numbers.at(&U), Code.Statements[Index]});
    }
  }
  for (auto [From, To] : Code.Flows)
    if (Statements.contains(From) && Statements.contains(To))
      Graph.Flows.emplace_back(Statements[From], Statements[To]);
}

void Assembly::addFunction(const Body &Code) {
  addNode(Code.Units.front());
  addUnits(Code, Code.Units.front());
}

void Assembly::addLinks(const Dependences &Found, Peg::Reach Extent, int Carrier) {
  for (const auto &[Source, Sink, Shown] : Found.Links)
    if (Shown.Extent == Extent && Numbers.contains(Source) && Numbers.contains(Sink)) {
      Peg::Edge &Added = Graph.Edges.emplace_back(Shown);
      Added.Source = Numbers.at(Source);
      Added.Target = Numbers.at(Sink);
      Added.Carrier = Carrier;
    }
}

void Assembly::connect(bool EveryExit) {
  for (const Body *Code : Bodies) {
    for (const Reference &R : Code->References)
      if (R.Callee && Numbers.contains(R.In))
        for (const Body *Callee : Bodies)
          if (Callee->F == R.Callee)
            Graph.Edges.push_back(
                {Peg::EdgeKind::Calls, Numbers.at(R.In), Numbers.at(&Callee->Units.front())});
    for (const Unit &U : Code->Units)
      if (U.Of && Numbers.contains(&U)) {
        const Dependences &Found = Shared.dependences(*Code, U.Of);
        addLinks(Found, Peg::Reach::Carried, Numbers.at(&U));
        Peg::Node &Shown = Graph.Nodes[Numbers.at(&U)];
        Shown.Trips = Found.Trips;
        Shown.Traits |= Found.Traits.lookup(&U);
        if (EveryExit)
          for (auto [Part, Traits] : Found.Traits)
            if (Numbers.contains(Part))
              Graph.Nodes[Numbers.at(Part)].Traits |= Traits & (Peg::Exits | Peg::Aborts);
      }
  }
}

void Assembly::addScope(const Dependences &Found, bool WithOutside) {
  addLinks(Found, Peg::Reach::Internal);
  if (WithOutside) {
    addLinks(Found, Peg::Reach::Incoming);
    addLinks(Found, Peg::Reach::Outgoing);
  }
  for (auto [U, Traits] : Found.Traits)
    Graph.Nodes[Numbers.at(U)].Traits |= Traits;
  for (const auto &[R, Use] : Found.Uses)
    if (const DILocation *At = outermostPlace(R->At->getDebugLoc()); At && Listed.insert(R).second)
      Graph.Accesses.push_back({Numbers.at(R->In), At->getLine(), At->getColumn(), R->Writes,
                                R->Direct, Use.Role, Use.Cells,
                                Use.Variable.empty() ? R->Variable : Use.Variable});
}

Peg Assembly::finish() {
  sort(Graph.Edges);
  Graph.Edges.erase(unique(Graph.Edges), Graph.Edges.end());
  return std::move(Graph);
}

PegBuilder::PegBuilder(const Module &Original) : Shared(new State{Program(Original)}) {}
PegBuilder::~PegBuilder() = default;

Peg PegBuilder::ofModule() {
  SetVector<const Body *> Bodies;
  // What the C++ library defines is shown only where the user's code still calls it.
  for (Function &F : Shared->Whole.module())
    if (!F.isDeclaration() && !isLibraryFunction(F))
      Bodies.insert(&Shared->Whole.body(F));
  const size_t Users = Bodies.size();
  for (size_t Index = 0; Index < Users; ++Index)
    Bodies.insert_range(Shared->dependences(*Bodies[Index], nullptr).Callees);
  Assembly Parts(*Shared);
  for (const Body *Code : Bodies)
    Parts.addFunction(*Code);
  Parts.connect(/*EveryExit=*/true);
  for (const Body *Code : Bodies.getArrayRef().take_front(Users))
    Parts.addScope(Shared->dependences(*Code, nullptr), false);
  return Parts.finish();
}

Expected<Peg> PegBuilder::ofLoop(StringRef Symbol, unsigned Line, unsigned Column) {
  Function *Holder = Shared->Whole.module().getFunction(Symbol);
  if (!Holder || Holder->isDeclaration())
    return createStringError("the module does not define " + Symbol);
  const Body &Code = Shared->Whole.body(*Holder);
  auto Root = find_if(Code.Units, [&](const Unit &U) {
    return U.Of && U.Shown.Lines == std::vector{Line} && U.Shown.Column == Column;
  });
  if (Root == Code.Units.end())
    return createStringError("no loop of " + Symbol + " starts at column " + Twine(Column));
  const Dependences &Found = Shared->dependences(Code, Root->Of);
  Assembly Parts(*Shared);
  Parts.addNode(*Root);
  Parts.addNode(Code.Units.front());
  Parts.addUnits(Code, *Root);
  for (const Body *Callee : Found.Callees)
    Parts.addFunction(*Callee);
  Parts.connect(/*EveryExit=*/false);
  Parts.addScope(Found, true);
  return Parts.finish();
}

void Peg::print(raw_ostream &OS) const {
  static constexpr StringLiteral NodeKinds[] = {"cu", "loop", "function"};
  static constexpr StringLiteral EdgeKinds[] = {"contains", "calls", "raw", "war", "waw"};
  static constexpr StringLiteral Reaches[] = {"", "carried", "internal", "incoming", "outgoing"};
  static constexpr StringLiteral Roles[] = {"plain",  "counter",       "induction",     "reduction",
                                            "update", "written-first", "partly-written"};
  static constexpr StringLiteral Relations[] = {"same",    "distance",  "offset",  "rows",
                                                "overlap", "nonlinear", "indirect"};
  for (auto [Index, N] : enumerate(Nodes)) {
    OS << 'n' << Index << ": " << NodeKinds[int(N.Kind)] << ' ' << N.Name << ':';
    interleave(N.Lines, OS, ",");
    if (N.Trips >= 0)
      OS << " trips=" << N.Trips;
    OS << '\n';
  }
  for (const Edge &E : Edges) {
    OS << 'n' << E.Source << " -> n" << E.Target << ": " << EdgeKinds[int(E.Kind)];
    if (E.Extent != Reach::None)
      OS << " '" << E.Variable << "' " << Reaches[int(E.Extent)];
    if (E.Extent == Reach::Carried)
      OS << " by n" << E.Carrier << ' ' << Roles[int(E.Use)] << ' ' << Relations[int(E.Cells)];
    if (E.Cells == Relation::Distance)
      OS << ' ' << E.Distance;
    OS << '\n';
  }
}

PreservedAnalyses PegPrinterPass::run(Module &M, ModuleAnalysisManager &) {
  PegBuilder(M).ofModule().print(outs());
  return PreservedAnalyses::all();
}

} // namespace pcc
