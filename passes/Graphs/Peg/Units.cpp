/// Computational units, after DiscoPoP: within a basic block, the instructions that read some
/// variables, compute with them and write the results. Values that flow through a temporary
/// variable keep their statements together; statements that only share inputs stay apart.

#include "Bodies.h"

#include "Effects/Cleanup.h"
#include "Effects/Library.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace pcc::peg {

static bool computes(const Instruction &I) {
  if (const auto *Branch = dyn_cast<BranchInst>(&I))
    return Branch->isConditional();
  if (const auto *Builtin = dyn_cast<IntrinsicInst>(&I))
    return !Builtin->isAssumeLikeIntrinsic();
  if (isa<ReturnInst>(I))
    return I.getNumOperands();
  return !isa<AllocaInst, UnreachableInst>(I) && !isObservation(&I);
}

static bool isVariable(const Value *Pointer) { return isa<AllocaInst, GlobalVariable>(Pointer); }

/// The variable with which the source's expression for an address starts; `*p` for `p->field`.
static std::string variableOf(const Body &B, const Value *Pointer) {
  const auto *Member = dyn_cast<GetElementPtrInst>(Pointer);
  const bool Arrow = Member && Member->getSourceElementType()->isStructTy() &&
                     isa<LoadInst>(Member->getPointerOperand());
  for (;;) {
    Pointer = getUnderlyingObject(Pointer, 0);
    const auto *Load = dyn_cast<LoadInst>(Pointer);
    if (std::string Name = B.nameOf(Pointer); !Load || !Name.empty())
      return Arrow && !Name.empty() ? '*' + Name : Name;
    Pointer = Load->getPointerOperand();
  }
}

static void addReferences(Body &B, Instruction &I, Unit &In) {
  auto Add = [&](unsigned Pointer, bool Writes, Use *Bytes = nullptr) {
    B.References.push_back({&I, &In, nullptr, &I.getOperandUse(Pointer), Bytes, Writes});
    B.References.back().Direct = isVariable(I.getOperand(Pointer));
    B.References.back().Variable = variableOf(B, I.getOperand(Pointer));
  };
  if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(I))
    Add(0, false);
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(I))
    Add(0, true);
  if (isa<StoreInst>(I))
    Add(1, true);
  if (isa<MemTransferInst>(I))
    Add(1, false, &I.getOperandUse(2));
  if (isa<MemTransferInst, MemSetInst>(I))
    Add(0, true, &I.getOperandUse(2));
  if (auto *Call = dyn_cast<CallBase>(&I); Call && visibleCallee(*Call))
    B.References.push_back({&I, &In, visibleCallee(*Call)});
}

static std::string pathOf(const DIScope &Scope) {
  SmallString<128> Path = Scope.getFilename();
  sys::path::make_absolute(Scope.getDirectory(), Path);
  return Path.str().str();
}

static Unit &addUnit(Body &B, Peg::NodeKind Kind, const Unit *Parent) {
  Peg::Node Shown{Kind, B.F->getName().str(), B.F->getName().str(), {}, {}};
  if (const DISubprogram *Described = B.F->getSubprogram()) {
    Shown.Name = Described->getName();
    Shown.File = pathOf(*Described);
    if (!Parent)
      Shown.Lines = {Described->getLine()};
  }
  Shown.Depth = Parent ? Parent->Shown.Depth + bool(Parent->Of) : 0;
  return B.Units.emplace_back(Unit{std::move(Shown), Parent});
}

static Unit &unitOf(Body &B, const Loop *L) {
  if (!L)
    return B.Units.front();
  if (Unit *Known = B.LoopUnits.lookup(L))
    return *Known;
  Unit &Made = addUnit(B, Peg::NodeKind::Loop, &unitOf(B, L->getParentLoop()));
  Made.Of = L;
  if (DebugLoc Start = L->getStartLoc()) {
    Made.Shown.File = pathOf(*Start->getScope());
    Made.Shown.Lines = {Start.getLine()};
    Made.Shown.Column = Start.getCol();
  }
  if (!alwaysRuns(B, L->getHeader(), L->getParentLoop()))
    Made.Shown.Traits |= Peg::Conditional;
  return *(B.LoopUnits[L] = &Made);
}

static bool keepsParameter(const Instruction &I) {
  return isa<StoreInst>(I) && isa<Argument>(I.getOperand(0)) && isa<AllocaInst>(I.getOperand(1)) &&
         I.getParent()->isEntryBlock();
}

/// The loop whose initialiser, test or increment these instructions are, if any.
static const Loop *controlledBy(const Body &B, ArrayRef<Instruction *> Members) {
  const BasicBlock *Block = Members.front()->getParent();
  if (any_of(Members, [](Instruction *I) {
        return I->mayWriteToMemory() && !(isa<StoreInst>(I) && isVariable(I->getOperand(1)));
      }))
    return nullptr;
  const Loop *L = B.Loops.getLoopFor(Block);
  if (L && testOf(*L) == Block && Members.back()->isTerminator())
    return L;
  const BasicBlock *Next = Block->getSingleSuccessor();
  if (!Next || !B.Loops.isLoopHeader(Next))
    return nullptr;
  L = B.Loops.getLoopFor(Next);
  DebugLoc Start = L->getStartLoc();
  bool InHeading =
      Start && all_of(Members, [&](Instruction *I) {
        const DILocation *At = outermostPlace(I->getDebugLoc());
        return At && At->getLine() == Start.getLine() && At->getColumn() >= Start.getCol();
      });
  return InHeading ? L : nullptr;
}

static Unit &unitFor(Body &B, ArrayRef<Instruction *> Members) {
  if (Members.size() == 1 && keepsParameter(*Members.front()))
    return B.Units.front();
  if (const Loop *L = controlledBy(B, Members))
    return unitOf(B, L);
  const BasicBlock *Block = Members.front()->getParent();
  const Loop *L = B.Loops.getLoopFor(Block);
  Unit &Made = addUnit(B, Peg::NodeKind::Unit, &unitOf(B, L));
  if (!alwaysRuns(B, Block, L))
    Made.Shown.Traits |= Peg::Conditional;
  std::vector<unsigned> &Lines = Made.Shown.Lines;
  std::optional<std::pair<unsigned, unsigned>> Start;
  for (const Instruction *I : Members)
    if (const DILocation *At = outermostPlace(I->getDebugLoc()); At && At->getLine()) {
      Made.Shown.File = pathOf(*At->getScope());
      Lines.push_back(At->getLine());
      std::pair Here(At->getLine(), At->getColumn());
      Start = std::min(Start.value_or(Here), Here);
      Made.Shown.Column = Start->second;
    }
  sort(Lines);
  Lines.erase(unique(Lines), Lines.end());
  return Made;
}

static void cutBlock(Body &B, BasicBlock &Block, DenseMap<const Value *, unsigned> &Numbers) {
  const unsigned First = B.Statements.size();
  SmallVector<Instruction *> All;
  SmallVector<unsigned> Path; // The longest chain that ends in each.
  DenseMap<const Value *, const Value *> LastStore;
  IntEqClasses Joined;
  for (Instruction &I : make_filter_range(Block, computes)) {
    const unsigned Own = All.size();
    All.push_back(&I);
    Path.push_back(1);
    Joined.grow(Own + 1);
    B.Statements.push_back(normalise(I));
    SmallVector<const Value *> Inputs(I.operand_values());
    if (isa<LoadInst>(I))
      Inputs.push_back(LastStore.lookup(I.getOperand(0)));
    for (const Value *Input : Inputs) {
      auto Found = Numbers.find(Input);
      if (Found == Numbers.end())
        continue;
      B.Flows.emplace_back(Found->second, First + Own);
      if (Found->second >= First) {
        Joined.join(Found->second - First, Own);
        Path[Own] = std::max(Path[Own], Path[Found->second - First] + 1);
      }
    }
    if (isa<StoreInst>(I) && isVariable(I.getOperand(1)) && !keepsParameter(I))
      LastStore[I.getOperand(1)] = &I;
    Numbers[&I] = First + Own;
  }
  for (const BasicBlock *Before : predecessors(&Block))
    if (auto Found = Numbers.find(Before->getTerminator());
        Found != Numbers.end() && Found->second < First && !All.empty())
      B.Flows.emplace_back(Found->second, First);

  Joined.compress();
  std::vector<SmallVector<Instruction *>> Groups(Joined.getNumClasses());
  for (auto [Index, I] : enumerate(All))
    Groups[Joined[Index]].push_back(I);
  auto Units = map_to_vector(Groups, [&](auto &Members) { return &unitFor(B, Members); });
  for (auto [Index, I] : enumerate(All)) {
    Unit &In = *Units[Joined[Index]];
    In.Statements.push_back(First + Index);
    In.Shown.CriticalPath = std::max(In.Shown.CriticalPath, Path[Index]);
    In.Shown.Traits |= traitsOf(*I);
    if (I->isTerminator())
      B.Branches[&Block] = &In;
    addReferences(B, *I, In);
  }
}

void cutIntoUnits(Body &B) {
  addUnit(B, Peg::NodeKind::Function, nullptr);
  DenseMap<const Value *, unsigned> Numbers;
  for (BasicBlock *Block : B.Order) {
    unitOf(B, B.Loops.getLoopFor(Block));
    cutBlock(B, *Block, Numbers);
  }
}

} // namespace pcc::peg
