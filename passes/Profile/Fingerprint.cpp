#include "Description.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace pcc::profile {
namespace {

/// The block that this one would be part of, were invokes plain calls.
const BasicBlock *unsplit(const BasicBlock *Block) {
  const BasicBlock *From = Block->getSinglePredecessor();
  return From && isa<InvokeInst>(From->getTerminator()) ? unsplit(From) : Block;
}

/// The numbers in an initialiser, as bytes.
struct Contents {
  void add(const Constant &Part) {
    if (const auto *Data = dyn_cast<ConstantDataSequential>(&Part)) {
      bool AreIntegers = Data->getElementType()->isIntegerTy();
      (AreIntegers ? Integers : Reals) += Data->getRawDataValues();
      IntegerCount += AreIntegers ? Data->getNumElements() : 0;
    } else if (const auto *Number = dyn_cast<ConstantInt>(&Part)) {
      Integers += std::to_string(Number->getLimitedValue()) + ',';
      ++IntegerCount;
    } else if (isa<ConstantAggregate>(Part)) {
      for (const Value *Operand : Part.operands())
        add(*cast<Constant>(Operand));
    }
  }

  std::string Integers, Reals;
  size_t IntegerCount = 0;
};

class Hasher {
public:
  Hasher(const Outline &Code, const Locals &Variables, std::vector<pcc_constant> &Constants)
      : Code(Code), Variables(Variables), Constants(Constants) {}

  uint64_t hash(ArrayRef<BasicBlock *> Blocks) {
    Region = ordinaryBlocks(Blocks);
    for (BasicBlock *Block : Blocks) {
      if (!Region.contains(Block))
        continue;
      if (unsplit(Block) == Block)
        addIdentity(Block);
      for (Instruction &I : *Block)
        if (!isa<AllocaInst>(I) || !cast<AllocaInst>(I).isStaticAlloca())
          addInstruction(I);
    }
    return xxh3_64bits(ArrayRef(reinterpret_cast<uint8_t *>(Words.data()), 8 * Words.size()));
  }

private:
  void add(uint64_t Word) { Words.push_back(Word); }
  void addText(StringRef Text) { add(xxh3_64bits(Text)); }
  void list(int64_t Value, pcc_role Role) {
    add(Role);
    Constants.push_back({Value, Role});
  }

  /// Values are numbered as they are met. Returns whether this one is new.
  bool addIdentity(const Value *V) {
    auto [Entry, IsNew] = Numbers.try_emplace(V, Numbers.size());
    add(Entry->second);
    return IsNew;
  }

  void addType(Type *T) {
    add(T->getTypeID());
    if (T->isArrayTy())
      list(T->getArrayNumElements(), PCC_EXTENT);
    else if (!T->isStructTy())
      add(T->getPrimitiveSizeInBits().getKnownMinValue());
    add(T->getNumContainedTypes());
    for (Type *Part : T->subtypes())
      addType(Part);
  }

  void addInteger(const APInt &Number, std::optional<pcc_role> Role) {
    // Nobody's problem size is this small, and `a[i + 1]` is not a resized `a[i]`.
    constexpr uint64_t LargestOffset = 2;
    bool CouldBeSize = Role && Number.getSignificantBits() <= 64 && Number.abs().ugt(LargestOffset);
    add(CouldBeSize);
    if (CouldBeSize)
      list(Number.getSExtValue(), *Role);
    else
      append_range(Words, ArrayRef(Number.getRawData(), Number.getNumWords()));
  }

  void addTable(const Constant &Initial) {
    // Observed mode wants as many iterations in a row. A shorter table may well hold sizes.
    constexpr size_t FewestIndices = 8;
    Contents Found;
    if (Initial.getType()->isAggregateType())
      Found.add(Initial);
    if (!Found.Integers.empty())
      list(xxh3_64bits(Found.Integers),
           Found.IntegerCount < FewestIndices ? PCC_DATA : PCC_INDICES);
    if (!Found.Reals.empty())
      list(xxh3_64bits(Found.Reals), PCC_DATA);
  }

  void addGlobal(const GlobalValue &Global) {
    const auto *Variable = dyn_cast<GlobalVariable>(&Global);
    if (Variable && Variable->hasInitializer() && !Global.getName().starts_with(".str") &&
        (Variable->isConstant() || Variable->hasLocalLinkage()))
      addTable(*Variable->getInitializer());
    // Literals are numbered through the file.
    if (Global.hasPrivateLinkage())
      return;
    addText(Global.getName());
    if (Variable)
      addType(Variable->getValueType());
  }

  void addValue(const Value *V, std::optional<pcc_role> Role) {
    add(isa<CallBase>(V) ? 0 : V->getValueID());
    if (const auto *Number = dyn_cast<ConstantInt>(V))
      return addInteger(Number->getValue(), Role);
    if (const auto *Real = dyn_cast<ConstantFP>(V))
      return list(Real->getValue().bitcastToAPInt().getRawData()[0], PCC_DATA);
    if (const auto *Data = dyn_cast<ConstantDataSequential>(V))
      return addText(Data->getRawDataValues());
    if (const auto *Assembly = dyn_cast<InlineAsm>(V))
      return addText(Assembly->getAsmString());
    if (isa<ConstantExpr, ConstantAggregate>(V))
      return addOperation(*cast<User>(V));
    if (!addIdentity(V))
      return;
    if (const auto *Global = dyn_cast<GlobalValue>(V))
      addGlobal(*Global);
    if (const auto *Parameter = dyn_cast<Argument>(V))
      add(Parameter->getArgNo());
    if (auto Found = Variables.find(const_cast<Value *>(V)); Found != Variables.end()) {
      addText(Found->second.Name);
      add(Region.contains(Found->second.Birth->getParent()));
    }
    if (const auto *Slot = dyn_cast<AllocaInst>(V))
      addType(Slot->getAllocatedType());
  }

  bool decidesExit(const User &Comparison) const {
    return any_of(Comparison.users(), [&](const User *U) {
      const auto *Branch = dyn_cast<BranchInst>(U);
      const SourceLoop *L = Branch ? Code.loopOf(Branch->getParent()) : nullptr;
      return L && L->IR->isLoopExiting(Branch->getParent());
    });
  }

  pcc_role roleIn(const User &Operation) const {
    switch (Operator::getOpcode(&Operation)) {
    case Instruction::ICmp:
      return decidesExit(Operation) ? PCC_EXTENT : PCC_SIZE;
    case Instruction::SRem:
    case Instruction::URem:
    case Instruction::And:
    case Instruction::Store:
      return PCC_SIZE;
    default:
      return PCC_TERM;
    }
  }

  void addOperation(const User &Operation) {
    add(Operator::getOpcode(&Operation));
    add(Operation.getNumOperands());
    addType(Operation.getType());
    const auto *Address = dyn_cast<GEPOperator>(&Operation);
    if (!Address) {
      for (const Value *Operand : Operation.operands())
        addValue(Operand, roleIn(Operation));
      return;
    }
    addType(Address->getSourceElementType());
    addValue(Address->getPointerOperand(), PCC_TERM);
    for (auto Index = gep_type_begin(Address); Index != gep_type_end(Address); ++Index)
      addValue(Index.getOperand(), Index.isStruct() ? std::nullopt : std::optional(PCC_TERM));
  }

  void addCall(const CallBase &Call) {
    addValue(Call.getCalledOperand(), std::nullopt);
    // A failed assertion passes its line.
    if (!Call.doesNotReturn())
      for (const Value *Argument : Call.args())
        addValue(Argument, PCC_SIZE);
  }

  void addInstruction(const Instruction &I) {
    addValue(&I, std::nullopt);
    if (const auto *Call = dyn_cast<CallBase>(&I))
      return addCall(*Call);
    addOperation(I);
    add(I.isVolatile() + 2 * I.isAtomic());
    if (const auto *Comparison = dyn_cast<CmpInst>(&I))
      add(Comparison->getPredicate());
    if (const auto *Merge = dyn_cast<PHINode>(&I))
      for (const BasicBlock *From : Merge->blocks())
        addIdentity(unsplit(From));
    if (const auto *Switch = dyn_cast<SwitchInst>(&I))
      for (auto Case : Switch->cases())
        addInteger(Case.getCaseValue()->getValue(), std::nullopt);
    if (const auto *Part = dyn_cast<ExtractValueInst>(&I))
      append_range(Words, Part->indices());
    if (const auto *Shuffle = dyn_cast<ShuffleVectorInst>(&I))
      append_range(Words, Shuffle->getShuffleMask());
  }

  const Outline &Code;
  const Locals &Variables;
  std::vector<pcc_constant> &Constants;
  SmallPtrSet<const BasicBlock *, 16> Region;
  DenseMap<const Value *, unsigned> Numbers;
  std::vector<uint64_t> Words;
};

} // namespace

SmallPtrSet<const BasicBlock *, 16> ordinaryBlocks(ArrayRef<BasicBlock *> Blocks) {
  SmallPtrSet<const BasicBlock *, 16> Members(from_range, Blocks), Reached;
  for (SmallVector<const BasicBlock *> Open{Blocks.front()}; !Open.empty();)
    if (const BasicBlock *Block = Open.pop_back_val();
        Members.contains(Block) && !Block->isEHPad() && Reached.insert(Block).second)
      append_range(Open, successors(Block));
  return Reached;
}

pcc_fingerprint fingerprint(const Outline &Code, const Locals &Variables,
                            ArrayRef<BasicBlock *> Blocks, std::vector<pcc_constant> &Constants) {
  uint32_t First = Constants.size();
  uint64_t Structure = Hasher(Code, Variables, Constants).hash(Blocks);
  return {Structure, {First, uint32_t(Constants.size() - First)}};
}

} // namespace pcc::profile
