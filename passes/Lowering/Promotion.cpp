// Passes a region the very values that it uses, in place of an address or a wider integer.
#include "Lowering/Lowering.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/Loads.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace pcc;

// Every thread copies each of them at every entry.
static constexpr unsigned MostValues = 64;

namespace {

/// A pointer, and a number of bytes from it.
using Place = std::pair<Value *, int64_t>;

struct Promoted {
  Value *AtFork;
  SmallVector<Instruction *> InRegion;
};

} // namespace

/// By where they read, in the terms of the fork's function, and by their type.
static auto loadsOfCaptures(CallBase &Fork, Function &Region) {
  MapVector<std::pair<Place, Type *>, SmallVector<LoadInst *>> Loads;
  for (Instruction &I : instructions(Region)) {
    auto *Load = dyn_cast<LoadInst>(&I);
    if (!Load || !Load->isSimple() || Load->getType()->isAggregateType())
      continue;
    auto [Base, Offset] = splitOffset(Load->getPointerOperand(), I.getDataLayout());
    if (Value *Outside = valueAtFork(Fork, *Base)) {
      auto [Start, More] = splitOffset(Outside, I.getDataLayout());
      Loads[{{Start, Offset + More}, Load->getType()}].push_back(Load);
    }
  }
  return Loads;
}

static DenseSet<Place> storedPlaces(Function &F) {
  DenseSet<Place> Stored;
  for (Instruction &I : instructions(F))
    if (auto *Store = dyn_cast<StoreInst>(&I))
      Stored.insert(splitOffset(Store->getPointerOperand(), F.getDataLayout()));
  return Stored;
}

/// All threads run the same code, so what that does not write, none does. Each pointer is asked
/// about, since a `noalias` one on a path that is never taken may equal one that is written.
static bool mayWrite(Function &Region, ArrayRef<LoadInst *> Loads, const AAMDNodes &Types,
                     AAResults &AA) {
  SmallSetVector<MemoryLocation, 2> Read;
  for (LoadInst *Load : Loads)
    Read.insert(MemoryLocation(Load->getPointerOperand(), MemoryLocation::get(Load).Size, Types));
  return any_of(instructions(Region), [&](Instruction &I) {
    return I.mayWriteToMemory() && !isCallTo(I, "__pcc_next_block") &&
           !isCallTo(I, "__pcc_grant_columns") &&
           any_of(Read, [&](const auto &Where) { return isModSet(AA.getModRefInfo(&I, Where)); });
  });
}

static SmallVector<Promoted> loadAtFork(CallBase &Fork, Function &Region,
                                        FunctionAnalysisManager &FAM) {
  Function &Owner = *Fork.getFunction();
  DenseSet<Place> Stored = storedPlaces(Owner);
  SmallVector<Promoted> Values;
  IRBuilder<> Builder(&Fork);
  for (auto &[Key, Loads] : loadsOfCaptures(Fork, Region)) {
    auto [Where, Cell] = Key;
    // Of other memory, the fork's function knows no more than the region does.
    if (Values.size() == MostValues || !(isa<AllocaInst>(Where.first) || Stored.contains(Where)))
      continue;
    // Scopes may speak of one iteration only, so only types are trusted.
    AAMDNodes Types;
    Types.TBAA = Loads.front()->getMetadata(LLVMContext::MD_tbaa);
    for (LoadInst *Load : Loads)
      Types.TBAA = MDNode::getMostGenericTBAA(Types.TBAA, Load->getMetadata(LLVMContext::MD_tbaa));
    Value *Address = Where.second
                         ? Builder.CreateInBoundsPtrAdd(Where.first, Builder.getInt64(Where.second))
                         : Where.first;
    LoadInst *Early = Builder.CreateAlignedLoad(Cell, Address, Align(1));
    Early->setAAMetadata(Types);
    if (isDereferenceablePointer(Address, Cell, Owner.getDataLayout()) &&
        (!isModSet(
             FAM.getResult<AAManager>(Owner).getModRefInfo(&Fork, MemoryLocation::get(Early))) ||
         !mayWrite(Region, Loads, Types, FAM.getResult<AAManager>(Region)))) {
      Values.push_back({Early, {Loads.begin(), Loads.end()}});
    } else {
      Early->eraseFromParent();
      if (auto *Step = dyn_cast<Instruction>(Address); Step && Where.second)
        Step->eraseFromParent();
    }
  }
  return Values;
}

/// Moves the region's code to a function that also takes the values.
static Function &withMoreParameters(Function &Region, ArrayRef<Promoted> Values) {
  SmallVector<Type *> Types(Region.getFunctionType()->params());
  for (const Promoted &Each : Values)
    Types.push_back(Each.AtFork->getType());
  Function *Wider = Function::Create(FunctionType::get(Region.getReturnType(), Types, false),
                                     Region.getLinkage(), Region.getAddressSpace());
  Region.getParent()->getFunctionList().insert(Region.getIterator(), Wider);
  Wider->copyAttributesFrom(&Region);
  Wider->copyMetadata(&Region, 0);
  Wider->takeName(&Region);
  Wider->splice(Wider->begin(), &Region);
  for (auto [Old, New] : zip(Region.args(), Wider->args())) {
    Old.replaceAllUsesWith(&New);
    New.takeName(&Old);
  }
  SmallVector<WeakTrackingVH> Dead;
  for (auto [Each, Parameter] : zip(Values, drop_begin(Wider->args(), Region.arg_size())))
    for (Instruction *Old : Each.InRegion) {
      Old->replaceAllUsesWith(&Parameter);
      Dead.push_back(Old);
    }
  RecursivelyDeleteTriviallyDeadInstructions(Dead);
  return *Wider;
}

static void passInstead(CallBase *&Fork, ArrayRef<Promoted> Values, FunctionAnalysisManager &FAM) {
  Function &Region = *cast<Function>(Fork->getArgOperand(RegionOperand));
  FAM.clear(Region, Region.getName());
  Function &Wider = withMoreParameters(Region, Values);

  SmallVector<Value *> Arguments(Fork->args());
  Arguments[RegionOperand] = &Wider;
  for (const Promoted &Each : Values)
    Arguments.push_back(Each.AtFork);
  CallInst *Call = IRBuilder<>(Fork).CreateCall(Fork->getCalledFunction(), Arguments);
  Call->setAttributes(Fork->getAttributes());
  std::exchange(Fork, Call)->eraseFromParent();
  Region.eraseFromParent();
  for (Argument &Parameter : drop_begin(Wider.args(), FirstCaptureParameter))
    if (Parameter.use_empty()) {
      Use &Passed = passedFor(*Fork, Parameter);
      Passed.set(Constant::getNullValue(Parameter.getType()));
      Parameter.replaceAllUsesWith(PoisonValue::get(Parameter.getType())); // in debug records
      Fork->setAttributes(
          Fork->getAttributes().removeParamAttributes(Fork->getContext(), Passed.getOperandNo()));
      Wider.setAttributes(
          Wider.getAttributes().removeParamAttributes(Fork->getContext(), Parameter.getArgNo()));
    }
  FAM.invalidate(*Fork->getFunction(), PreservedAnalyses::allInSet<CFGAnalyses>());
}

static Function *replaceableRegion(CallBase &Fork) {
  auto *Region = cast<Function>(Fork.getArgOperand(RegionOperand));
  return isa<CallInst>(Fork) && Region->hasOneUse() && !Region->hasOptNone() ? Region : nullptr;
}

bool pcc::promoteCaptures(CallBase *&Fork, FunctionAnalysisManager &FAM) {
  Function *Region = replaceableRegion(*Fork);
  // A sanitizer would report a load that the program does not make.
  constexpr std::array Sanitizers{Attribute::SanitizeThread, Attribute::SanitizeAddress,
                                  Attribute::SanitizeHWAddress, Attribute::SanitizeMemory};
  if (!Region || any_of(Sanitizers, [&](auto Kind) { return Region->hasFnAttribute(Kind); }))
    return false;
  SmallVector<Promoted> Values = loadAtFork(*Fork, *Region, FAM);
  if (Values.empty())
    return false;
  passInstead(Fork, Values, FAM);
  describeCaptures(*Fork);
  return true;
}

void pcc::narrowCaptures(CallBase *&Fork, FunctionAnalysisManager &FAM) {
  Function *Region = replaceableRegion(*Fork);
  if (!Region)
    return;
  SmallVector<Promoted> Values;
  for (Argument &Parameter : drop_begin(Region->args(), FirstCaptureParameter)) {
    // SROA leaves a shift for the unused half.
    for (User *U : make_early_inc_range(Parameter.users()))
      if (auto *Shift = dyn_cast<LShrOperator>(U); Shift && Shift->use_empty())
        cast<Instruction>(U)->eraseFromParent();
    if (auto *Cast = Parameter.hasOneUse() ? dyn_cast<TruncInst>(Parameter.user_back()) : nullptr)
      Values.push_back(
          {IRBuilder<>(Fork).CreateTrunc(passedFor(*Fork, Parameter), Cast->getType()), {Cast}});
  }
  if (!Values.empty())
    passInstead(Fork, Values, FAM);
}
