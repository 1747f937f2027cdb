#include "Graphs/PerfoGraph/PerfoGraph.h"
#include "Effects/LibraryTable.h"

using namespace llvm;
using namespace pcc;
using NodeKind = PerfoGraph::NodeKind;
using EdgeKind = PerfoGraph::EdgeKind;

static StringRef typeToken(const Type *T) {
  if (T->isIntegerTy()) {
    unsigned Bits = T->getIntegerBitWidth();
    for (auto [Most, Token] :
         {std::pair(1U, "i1"), {8, "i8"}, {16, "i16"}, {32, "i32"}, {64, "i64"}})
      if (Bits <= Most)
        return Token;
    return "wide-integer";
  }
  if (T->is16bitFPTy())
    return "half";
  if (T->isFloatTy())
    return "float";
  if (T->isFloatingPointTy())
    return T->isDoubleTy() ? "double" : "wide-float";
  if (T->isPointerTy())
    return "ptr";
  return T->isStructTy() ? "struct" : "unknown";
}

/// The class of a standard function or intrinsic, or nothing for any other name.
static StringRef libraryToken(StringRef Name) {
  static constexpr std::pair<library::GraphClass, StringLiteral> Tokens[] = {
      {library::Fma, "fmuladd"},        {library::Sqrt, "sqrt"},   {library::Cheap, "cheap-math"},
      {library::Costly, "costly-math"}, {library::Copy, "memcpy"}, {library::Fill, "memset"},
      {library::Heap, "allocation"}};
  StringRef Stem = Name.ends_with("f") || Name.ends_with("l") ? Name.drop_back() : Name;
  for (StringRef Each : {Name, Stem}) {
    // The table lacks the intrinsics that no library has.
    if (Each == "fmuladd")
      return "fmuladd";
    if (is_contained(split("minnum maxnum smin smax umin umax ctpop ctlz cttz bswap", ' '), Each))
      return "cheap-math";
    for (auto [Class, Token] : Tokens)
      if (Class == library::rowOf(Each).Class)
        return Token;
  }
  return "";
}

static StringRef instructionToken(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  if (!Callee || !Callee->isDeclaration())
    return I.getOpcodeName();
  StringRef Name = Callee->getName();
  if (Name.consume_front("llvm."))
    Name = Name.split('.').first;
  if (StringRef Token = libraryToken(Name); !Token.empty())
    return Token;
  return Callee->isIntrinsic() ? "intrinsic" : I.getOpcodeName();
}

static std::string instructionLabel(const Instruction &I) {
  std::string Label = I.getOpcodeName();
  if (const auto *Compare = dyn_cast<CmpInst>(&I))
    return Label + " " + CmpInst::getPredicateName(Compare->getPredicate()).str();
  if (const auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction())
    return Label + " " + Call->getCalledFunction()->getName().str();
  return Label;
}

static StringRef sourceName(const Value *V) {
  SmallVector<DbgVariableRecord *> Records;
  if (!isa<Constant>(V))
    findDbgUsers(const_cast<Value *>(V), Records);
  return Records.empty() ? V->getName() : Records.front()->getVariable()->getName();
}

/// The type that a variable holds, where the value is only its address.
static Type *contentType(const Value *V) {
  if (const auto *Local = dyn_cast<AllocaInst>(V))
    return Local->getAllocatedType();
  if (const auto *Global = dyn_cast<GlobalVariable>(V))
    return Global->getValueType();
  return V->getType();
}

/// Splits an array or vector type into its dimensions, outermost first, and its element.
static Type *peelDimensions(Type *T, SmallVectorImpl<std::pair<StringRef, uint64_t>> &Dimensions) {
  for (; T->isArrayTy() || T->isVectorTy(); T = T->getContainedType(0)) {
    if (const auto *Vector = dyn_cast<VectorType>(T))
      Dimensions.emplace_back("vector", Vector->getElementCount().getKnownMinValue());
    else
      Dimensions.emplace_back("array", T->getArrayNumElements());
  }
  return T;
}

/// A constant in decimal, floating point to six digits; nothing if it is no finite number.
static std::string decimal(const Value *V) {
  if (const auto *Integer = dyn_cast<ConstantInt>(V))
    return toString(Integer->getValue(), 10, /*Signed=*/Integer->getBitWidth() > 1);
  SmallString<32> Text;
  if (const auto *Real = dyn_cast<ConstantFP>(V); Real && Real->getValueAPF().isFinite())
    Real->getValueAPF().toString(Text, /*FormatPrecision=*/6);
  return Text.str().str();
}

static bool isMarker(const Instruction &I) { return I.isLifetimeStartOrEnd(); }

namespace {

class Builder {
public:
  PerfoGraph build(ArrayRef<GraphPart> Parts) {
    std::vector<const Instruction *> Included;
    for (const GraphPart &Part : Parts)
      for (const BasicBlock *Block : Part.Blocks)
        for (const Instruction &I : *Block)
          if (!isMarker(I)) {
            addInstruction(I, Part.Loops->getLoopDepth(Block) + Part.Shift);
            Included.push_back(&I);
          }
    for (const Instruction *I : Included) {
      addControlEdges(*I);
      addDataEdges(*I);
      if (const auto *Call = dyn_cast<CallBase>(I))
        addCallEdges(*Call);
    }
    return std::move(Graph);
  }

private:
  unsigned addNode(NodeKind Kind, StringRef Token, unsigned Depth, std::string Label) {
    Graph.Nodes.push_back({Kind, Token, Depth, std::move(Label)});
    return Graph.Nodes.size() - 1;
  }

  void addEdge(EdgeKind Kind, unsigned Source, unsigned Target, unsigned Position = 0) {
    Graph.Edges.push_back({Kind, Source, Target, Position});
  }

  void addInstruction(const Instruction &I, unsigned Depth) {
    unsigned Node = addNode(NodeKind::Instruction, instructionToken(I), Depth, instructionLabel(I));
    Instructions[&I] = Node;
    if (isa<ReturnInst>(I))
      Returns[I.getFunction()].push_back(Node);
  }

  /// `Number` is such as `-12`, `0.25` or `1.5E+20`.
  void addDigits(unsigned Node, StringRef Number) {
    bool Negative = Number.consume_front("-");
    auto [Mantissa, Exponent] = Number.split('E');
    int Power = std::atoi(Exponent.str().c_str()) + int(Mantissa.split('.').first.size());
    if (Negative)
      Graph.Digits.push_back({Node, PerfoGraph::Digit::Minus, Power});
    for (char Symbol : Mantissa)
      if (isDigit(Symbol))
        Graph.Digits.push_back({Node, unsigned(Symbol - '0'), --Power});
  }

  unsigned valueNode(const Value *V) {
    if (isa<ConstantExpr>(V))
      V = getUnderlyingObject(V);
    if (auto Known = Values.find(V); Known != Values.end())
      return Known->second;

    SmallVector<std::pair<StringRef, uint64_t>> Dimensions;
    StringRef Token = typeToken(peelDimensions(contentType(V), Dimensions));
    // Behind a pointer, an array's shape shows only in the subscripts.
    if (const auto *Subscript = dyn_cast<GetElementPtrInst>(V))
      peelDimensions(Subscript->getSourceElementType(), Dimensions);
    const auto *Global = dyn_cast<GlobalVariable>(V);
    bool Fixed = Global ? Global->isConstant() : isa<Constant>(V);
    auto Definition = Instructions.find(dyn_cast<Instruction>(V));
    unsigned Depth = Definition == Instructions.end() ? 0 : Graph.Nodes[Definition->second].Depth;
    std::string Number = decimal(V);
    std::string Label = (Token + " " + (Number.empty() ? sourceName(V) : Number)).str();
    unsigned Node = addNode(Fixed ? NodeKind::Constant : NodeKind::Variable, Token, Depth,
                            StringRef(Label).rtrim().str());
    addDigits(Node, Number);

    unsigned Outer = Node;
    for (auto [Kind, Length] : Dimensions) {
      unsigned Inner = addNode(NodeKind::Dimension, Kind, Depth, formatv("{0} {1}", Kind, Length));
      addDigits(Inner, utostr(Length));
      addEdge(EdgeKind::Data, Inner, std::exchange(Outer, Inner));
    }
    return Values[V] = Node;
  }

  /// The node of the first instruction from `I` on, if the graph holds it.
  std::optional<unsigned> nodeFrom(const Instruction *I) const {
    while (isMarker(*I))
      I = I->getNextNode();
    auto Found = Instructions.find(I);
    return Found == Instructions.end() ? std::nullopt : std::optional(Found->second);
  }

  void addControlEdges(const Instruction &I) {
    unsigned Count = I.isTerminator() ? I.getNumSuccessors() : 1;
    for (unsigned Position = 0; Position < Count; ++Position)
      if (auto Next =
              nodeFrom(I.isTerminator() ? &I.getSuccessor(Position)->front() : I.getNextNode()))
        addEdge(EdgeKind::Control, Instructions.at(&I), *Next, Position);
  }

  void addDataEdges(const Instruction &I) {
    unsigned Node = Instructions.at(&I);
    const auto *Call = dyn_cast<CallBase>(&I);
    for (const Use &Operand : I.operands()) {
      bool DirectCallee = Call && Call->isCallee(&Operand) && isa<Function, InlineAsm>(Operand);
      if (!DirectCallee && !isa<BasicBlock, MetadataAsValue>(Operand))
        addEdge(EdgeKind::Data, valueNode(Operand), Node, Operand.getOperandNo());
    }
    if (!I.getType()->isVoidTy())
      addEdge(EdgeKind::Data, Node, valueNode(&I));
    if (const auto *Store = dyn_cast<StoreInst>(&I))
      addEdge(EdgeKind::Data, Node, valueNode(getUnderlyingObject(Store->getPointerOperand())));
  }

  void addCallEdges(const CallBase &Call) {
    unsigned Node = Instructions.at(&Call);
    if (Graph.Nodes[Node].Token != Call.getOpcodeName())
      return; // The token says all there is to know of a standard function.
    const Function *Callee = Call.getCalledFunction();
    bool Defined = Callee && !Callee->isDeclaration();
    if (auto Entry = Defined ? nodeFrom(&Callee->front().front()) : std::nullopt) {
      addEdge(EdgeKind::Call, Node, *Entry);
      for (unsigned Return : Returns.lookup(Callee))
        addEdge(EdgeKind::Call, Return, Node);
      return;
    }
    auto [Unseen, New] = Externals.try_emplace(Callee);
    if (New)
      Unseen->second = addNode(NodeKind::Instruction, "external", 0,
                               Callee ? Callee->getName().str() : "unknown callee");
    addEdge(EdgeKind::Call, Node, Unseen->second);
    addEdge(EdgeKind::Call, Unseen->second, Node);
  }

  PerfoGraph Graph;
  DenseMap<const Instruction *, unsigned> Instructions;
  DenseMap<const Value *, unsigned> Values;
  DenseMap<const Function *, unsigned> Externals;
  DenseMap<const Function *, SmallVector<unsigned, 1>> Returns;
};

} // namespace

PerfoGraph pcc::buildPerfoGraph(ArrayRef<GraphPart> Parts) { return Builder().build(Parts); }

PerfoGraph pcc::buildPerfoGraph(Module &M) {
  std::deque<LoopInfo> Loops;
  std::vector<GraphPart> Parts;
  for (Function &F : M)
    if (!F.isDeclaration()) {
      auto Blocks = make_pointer_range(F);
      Parts.push_back({{Blocks.begin(), Blocks.end()}, &Loops.emplace_back(DominatorTree(F)), 0});
    }
  return buildPerfoGraph(Parts);
}

void PerfoGraph::print(raw_ostream &OS) const {
  static constexpr StringLiteral NodeKinds[] = {"instruction", "variable", "constant", "dimension"};
  static constexpr StringLiteral EdgeKinds[] = {"control", "data", "call"};
  auto Next = Digits.begin();
  for (auto [Index, N] : enumerate(Nodes)) {
    OS << formatv("n{0}: {1} {2} depth={3} \"", Index, NodeKinds[int(N.Kind)], N.Token, N.Depth);
    printEscapedString(N.Label, OS);
    OS << '"';
    for (; Next != Digits.end() && Next->Node == Index; ++Next)
      OS << ' ' << "0123456789-"[Next->Symbol] << 'e' << Next->Power;
    OS << '\n';
  }
  for (const Edge &E : Edges)
    OS << formatv("n{0} -> n{1}: {2} {3}\n", E.Source, E.Target, EdgeKinds[int(E.Kind)],
                  E.Position);
}

PreservedAnalyses PerfoGraphPrinterPass::run(Module &M, ModuleAnalysisManager &) {
  buildPerfoGraph(M).print(outs());
  return PreservedAnalyses::all();
}
