#include "Legality/Region/Variables.h"

#include "llvm/BinaryFormat/Dwarf.h"

using namespace llvm;

namespace pcc {

static const DIType *plainType(const DIType *Type) {
  while (const auto *Derived = dyn_cast_or_null<DIDerivedType>(Type)) {
    if (!is_contained({dwarf::DW_TAG_typedef, dwarf::DW_TAG_const_type, dwarf::DW_TAG_restrict_type,
                       dwarf::DW_TAG_volatile_type},
                      Derived->getTag()))
      break;
    Type = Derived->getBaseType();
  }
  return Type;
}

static bool mayBeVector(const DIType *Type) {
  return !Type || Type->getName().starts_with("vector");
}

static void describeType(Variable &V, const DIType *Type) {
  Type = plainType(Type);
  V.MayBeVector = mayBeVector(Type);
  if (const auto *Basic = dyn_cast_or_null<DIBasicType>(Type))
    V.IsUnsigned = Basic->getSignedness() != DIBasicType::Signedness::Signed;
  const auto *Derived = dyn_cast_or_null<DIDerivedType>(Type);
  if (!Derived)
    return;
  V.IsReference = Derived->getTag() == dwarf::DW_TAG_reference_type ||
                  Derived->getTag() == dwarf::DW_TAG_rvalue_reference_type;
  const DIType *Referent = plainType(Derived->getBaseType());
  if (V.IsReference || Referent)
    V.MayBeVector = mayBeVector(Referent);
  if (Referent && (V.IsReference || (V.Debug && V.Debug->isObjectPointer())))
    V.ReferentSize = Referent->getSizeInBits() / 8;
  else if (Referent && Derived->getTag() == dwarf::DW_TAG_pointer_type)
    V.PointeeSize = Referent->getSizeInBits() / 8;
}

static bool isInInitialiser(const Constant &Address) {
  return any_of(Address.users(), [](const User *U) {
    return isa<GlobalValue, ConstantAggregate>(U) ||
           (isa<ConstantExpr>(U) && isInInitialiser(*cast<Constant>(U)));
  });
}

static const StoreInst *onlyStore(const AllocaInst &Local) {
  const StoreInst *Only = nullptr;
  for (const User *U : Local.users()) {
    if (const auto *Load = dyn_cast<LoadInst>(U); Load && Load->isSimple())
      continue;
    if (Only || !isa<StoreInst>(U))
      return nullptr;
    Only = cast<StoreInst>(U);
  }
  return Only;
}

Variables::Variables(Module &Original, Trust In, bool Diagnoses)
    : Original(Original), Diagnoses(Diagnoses), Working(CloneModule(Original, ToWorking)),
      Calls(*Working, In, Diagnoses) {}

void Variables::refuse(const Obstacle &Why) {
  if (!Diagnoses)
    throw Obstacle(Why);
  Found.Obstacles.push_back(Why);
}

DominatorTree &Variables::dominators(Function &F) {
  return Dominators.try_emplace(&F, F).first->second;
}

Variables::Fate Variables::fateInCall(const CallBase &Call, const Use &Argument) {
  if (!Call.isArgOperand(&Argument))
    return Fate::Escapes;
  unsigned Index = Call.getArgOperandNo(&Argument);
  Function *Callee = visibleCallee(Call);
  if (isa<MemIntrinsic>(Call) || Call.getIntrinsicID() == Intrinsic::objectsize ||
      Call.isByValArgument(Index) || isMathCall(Call))
    return Fate::Contained;
  if (!Callee || Index >= Callee->arg_size())
    return Fate::Escapes;
  if (Callee->getParent() == &Original)
    Callee = cast<Function>(inWorking(*Callee));
  llvm::Argument *Parameter = Calls.flattened(*Callee).getArg(Index);
  if (auto [Known, Fresh] = ArgumentFates.try_emplace(Parameter, Fate::Escapes); !Fresh)
    return Known->second;
  Fate Result = fateOf(Parameter);
  return ArgumentFates[Parameter] = Result;
}

Variables::Fate Variables::fateOf(const Value *Pointer) {
  Fate Result = Fate::Contained;
  SmallSetVector<const Value *, 16> Derived;
  Derived.insert(Pointer);
  for (unsigned Index = 0; Index < Derived.size(); ++Index)
    for (const Use &U : Derived[Index]->uses()) {
      const User *Reader = U.getUser();
      if (isa<GEPOperator, PHINode, SelectInst>(Reader)) {
        Derived.insert(Reader);
      } else if (isa<ReturnInst>(Reader)) {
        Result = Fate::Returned;
      } else if (const auto *Call = dyn_cast<CallBase>(Reader)) {
        // The callee can name a global as well, and so has two ways to it. Clang's `.inline` is a
        // header's wrapper of a library function, which names none of this file's.
        if (const Function *Callee = visibleCallee(*Call);
            isa<GlobalVariable>(Pointer) && Callee && !Callee->getName().ends_with(".inline"))
          return Fate::Escapes;
        Fate InCall = fateInCall(*Call, U);
        if (InCall == Fate::Escapes)
          return InCall;
        if (InCall == Fate::Returned)
          Derived.insert(Call);
      } else if (!isa<LoadInst, ICmpInst>(Reader) &&
                 !(isa<StoreInst>(Reader) && U.getOperandNo() == 1)) {
        return Fate::Escapes;
      }
    }
  return Result;
}

Variable &Variables::addLocal(Value *Storage, const DIType *Type) {
  Variable &V = All.emplace_back();
  V.Storage = Storage;
  if (auto *Local = dyn_cast_or_null<AllocaInst>(Storage)) {
    if (auto Size = Local->getAllocationSize(Original.getDataLayout()))
      V.Size = Size->getKnownMinValue();
    V.Escapes = fateOf(Local) != Fate::Contained;
    V.OnlyStore = V.Escapes ? nullptr : onlyStore(*Local);
  } else if (const DIType *Plain = plainType(Type); Plain && Plain->getSizeInBits()) {
    V.Size = Plain->getSizeInBits() / 8;
  }
  // With no size known, nothing that LLVM folds can rest on one.
  V.StandIn = new GlobalVariable(
      *Working, ArrayType::get(Type::getInt8Ty(Original.getContext()), V.Size.value_or(0)),
      /*isConstant=*/false, GlobalValue::ExternalLinkage, nullptr);
  ByStandIn[V.StandIn] = &V;
  return V;
}

const Variable &Variables::nameless(Type *Holds) {
  Variable &V = addLocal(nullptr, nullptr);
  V.Size = Original.getDataLayout().getTypeStoreSize(Holds).getKnownMinValue();
  V.Escapes = false;
  return V;
}

/// An object that the caller made is described through a slot that holds its address.
static Argument *argumentKeptIn(Value *Slot) {
  auto *Store = Slot->hasOneUse() ? dyn_cast<StoreInst>(Slot->user_back()) : nullptr;
  return Store ? dyn_cast<Argument>(Store->getValueOperand()) : nullptr;
}

/// The closure that this variable is the `this` of, if it is a lambda's.
static const DICompositeType *closureOf(const DILocalVariable *Debug) {
  if (!Debug || !Debug->isObjectPointer())
    return nullptr;
  const DISubprogram *Method = Debug->getScope()->getSubprogram();
  const auto *Class = dyn_cast_or_null<DICompositeType>(Method->getScope());
  return Class && Class->getTag() == dwarf::DW_TAG_class_type && Class->getName().empty() &&
                 Method->getName().starts_with("operator()")
             ? Class
             : nullptr;
}

const Variable *Variables::capturedAt(GetElementPtrInst &Field) {
  auto *Load = dyn_cast<LoadInst>(Field.getPointerOperand());
  const Variable *This = Load && isa<AllocaInst>(Load->getPointerOperand())
                             ? storedAt(Load->getPointerOperand())
                             : nullptr;
  const DICompositeType *Closure = This ? closureOf(This->Debug) : nullptr;
  APInt Offset(64, 0);
  // Only a real member lends its name to the instruction.
  if (!Closure || Field.hasName() ||
      !Field.accumulateConstantOffset(Original.getDataLayout(), Offset))
    return nullptr;
  const Variable *&Known = Captures[{This, Offset.getZExtValue()}];
  for (const DINode *Element : Closure->getElements()) {
    const auto *Member = dyn_cast<DIDerivedType>(Element);
    if (Known || !Member || Member->getOffsetInBits() != 8 * Offset.getZExtValue())
      continue;
    Variable &V = addLocal(&Field, Member);
    describeType(V, Member->getBaseType());
    V.Escapes = !V.IsReference;
    if (Member->getName() != "__this" && Member->getName() != "this")
      V.Name = Member->getName();
    else if (!isa<DICompositeType>(plainType(Member->getBaseType()))) // Not a copy of *this.
      std::tie(V.Name, V.Escapes) = std::pair("this", false);
    Known = &V;
  }
  return Known;
}

void Variables::declareLocals(Function &F) {
  if (!Declared.insert(&F).second)
    return;
  if (F.callsFunctionThatReturnsTwice())
    CallingSetjmp.insert(&F);
  for (Instruction &I : instructions(F))
    for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange())) {
      const DILocalVariable *Debug = Record.getVariable();
      ByScope[{Debug->getScope(), Debug->getName()}] = Debug;
      Value *Storage = Record.isDbgDeclare() ? Record.getAddress() : nullptr;
      if (!isa_and_nonnull<AllocaInst, Argument>(Storage))
        continue;
      bool Whole = !Record.getExpression()->getNumElements();
      if (Argument *Indirect =
              Record.getExpression()->isDeref() ? argumentKeptIn(Storage) : nullptr) {
        Storage = Indirect;
        Whole = true;
      }
      // Structured bindings and anonymous unions name the parts of an object, but not the whole.
      if (Variable *Shared = ByStorage.lookup(Storage)) {
        Shared->Name.clear();
        continue;
      }
      Variable &V = addLocal(Storage, Debug->getType());
      ByStorage[Storage] = &V;
      V.Debug = Debug;
      V.DeclaredAt = &I;
      if (Whole && !closureOf(Debug) && !Debug->getName().starts_with("__vla_expr")) {
        V.Name = Debug->getName();
        describeType(V, Debug->getType());
      }
    }
}

const Variable *Variables::storedAt(Value *Storage) {
  if (auto *Global = dyn_cast<GlobalVariable>(Storage))
    return &standingFor(*cast<GlobalVariable>(inWorking(*Global)));
  if (auto *Field = dyn_cast<GetElementPtrInst>(Storage))
    return capturedAt(*Field);
  if (auto *Local = dyn_cast<AllocaInst>(Storage))
    declareLocals(*Local->getFunction());
  else if (auto *Parameter = dyn_cast<Argument>(Storage))
    declareLocals(*Parameter->getParent());
  return ByStorage.lookup(Storage);
}

const Variable &Variables::standingFor(GlobalVariable &StandIn) {
  if (Variable *Known = ByStandIn.lookup(&StandIn))
    return *Known;
  Variable &V = All.emplace_back();
  ByStandIn[&StandIn] = &V;
  V.StandIn = &StandIn;
  V.Storage = Original.getNamedGlobal(StandIn.getName());
  V.IsGlobal = true;
  V.InInitialiser = isInInitialiser(StandIn);
  if (!StandIn.hasPrivateLinkage())
    V.Name = StandIn.getName();
  V.Escapes = !StandIn.hasLocalLinkage() || !V.Storage || fateOf(V.Storage) != Fate::Contained;
  // A declaration may give less than the definition has, as with a flexible array member.
  Type *Declared = StandIn.getValueType();
  bool HasLength = Declared->isArrayTy() && Declared->getArrayNumElements() > 1;
  if (Declared->isSized() && ((!StandIn.isDeclaration() && !StandIn.isInterposable()) ||
                              Declared->isSingleValueType() || (isOptimistic() && HasLength)))
    V.Size = Original.getDataLayout().getTypeAllocSize(Declared).getKnownMinValue();
  const DIGlobalVariable *Source = declarationOf(StandIn);
  if (!Source)
    return V;
  const DIType *Described = plainType(Source->getType());
  describeType(V, Described);
  // An initialised flexible array member makes the object larger than a copy of its type.
  if (Described && V.Size > Described->getSizeInBits() / 8)
    V.Size.reset();
  return V;
}

bool Variables::isReadAfter(const Variable &V, const BasicBlock *Exit,
                            function_ref<bool(const BasicBlock *)> Ignored) const {
  // After a longjmp, control comes back by an edge that the IR does not show.
  if (V.Escapes || !isa_and_nonnull<AllocaInst>(V.Storage) ||
      CallingSetjmp.contains(Exit->getParent()))
    return true;
  auto Overwrites = [&](const Instruction *I) {
    const auto *Store = dyn_cast<StoreInst>(I);
    return Store && V.Size == Original.getDataLayout()
                                  .getTypeAllocSize(Store->getValueOperand()->getType())
                                  .getKnownMinValue();
  };
  DenseMap<const BasicBlock *, const Instruction *> FirstUse;
  for (const User *U : V.Storage->users())
    if (const auto *I = cast<Instruction>(U); !Ignored(I->getParent()))
      if (const Instruction *&First = FirstUse[I->getParent()]; !First || I->comesBefore(First))
        First = I;

  SmallSetVector<const BasicBlock *, 16> Live;
  for (auto [Block, First] : FirstUse)
    if (!Overwrites(First))
      Live.insert(Block);
  for (unsigned Index = 0; Index < Live.size(); ++Index)
    for (const BasicBlock *Before : predecessors(Live[Index]))
      if (!FirstUse.contains(Before))
        Live.insert(Before);
  return Live.contains(Exit);
}

const DILocalVariable *Variables::lookUp(Function &F, StringRef Name, const DIScope *From) {
  declareLocals(F);
  for (; isa_and_nonnull<DILocalScope>(From); From = From->getScope())
    if (const DILocalVariable *Found = ByScope.lookup({From, Name}))
      return Found;
  return nullptr;
}

} // namespace pcc
