#include "Ordered/Definitions.h"
#include "Effects/Library.h"
#include "Obstacle.h"
#include "Ordered/Output.h"

using namespace llvm;

namespace pcc::ordered {

Definitions::~Definitions() {
  Imported.clear();
  for (Value *Each : reverse(Added))
    if (auto *Global = cast_or_null<GlobalValue>(Each)) {
      Global->removeDeadConstantUsers();
      if (Global->use_empty())
        Global->eraseFromParent();
    }
}

static bool passesAlike(const Function &F, const CallBase &Call) {
  auto BytesOf = [&](Type *Of) -> uint64_t {
    return Of ? Call.getDataLayout().getTypeAllocSize(Of) : 0;
  };
  return F.getFunctionType() == Call.getFunctionType() &&
         F.getCallingConv() == Call.getCallingConv() && all_of(F.args(), [&](const Argument &Each) {
           return BytesOf(Each.getParamByValType()) ==
                  BytesOf(Call.getParamByValType(Each.getArgNo()));
         });
}

static bool isSettled(const Function &F) {
  return !F.isDeclarationForLinker() && !F.isInterposable() &&
         !(isReplaceable(F) && F.hasFnAttribute(Attribute::NoInline));
}

Function *Definitions::resolve(Function &Declared) {
  if (!Others || !Declared.isDeclaration() || Declared.isIntrinsic())
    return nullptr;
  Function *Own = Home.getFunction(Declared.getName());
  if (Own && !Own->hasLocalLinkage() && !Own->isDeclarationForLinker())
    // Under -fno-semantic-interposition only the home file's own calls are bound to it.
    return isSettled(*Own) && !(Own->isDSOLocal() && Own->hasDefaultVisibility() &&
                                Home.getPICLevel() && !Home.getPIELevel())
               ? Own
               : nullptr;
  return Others->definitionOf(Declared.getName());
}

Function *Definitions::elsewhere(const CallBase &Call) {
  Function *Declared = Call.getCalledFunction();
  Function *Body = Declared && !isProvedCall(Call) ? resolve(*Declared) : nullptr;
  return Body && passesAlike(*Body, Call) ? Body : nullptr;
}

/// Such a function is never expanded in place, so a direct call gives the same bits.
static bool isCalledAsItIs(const Function &Declared) {
  const library::Row &Known = library::rowOf(Declared.getName());
  return Known.From == library::Libm && Known.Threads == library::Proved &&
         (Known.has(library::Inexact) || Known.has(library::Quiet));
}

void Definitions::addPointee(Function &Taken) {
  Function *Body = Taken.isDeclaration() ? resolve(Taken) : &Taken;
  if (!Body && isCalledAsItIs(Taken))
    Body = &Taken;
  else if (!Body || !(isForeign(*Body) ? !Body->isDeclarationForLinker() : isSettled(*Body)))
    return;
  auto &Alike = (*Pointees)[Body->getFunctionType()];
  auto *Known = find_if(Alike, [&](const Pointee &Each) {
    return Each.Body == Body || (!Body->hasLocalLinkage() && !Each.Body->hasLocalLinkage() &&
                                 Each.Body->getName() == Body->getName());
  });
  if (Known == Alike.end())
    Known = &Alike.emplace_back(Pointee{Body, {}});
  for (const Use &Entry : Taken.uses())
    if (const auto *Table = dyn_cast<ConstantArray>(Entry.getUser()))
      Known->Slots.push_back(&Entry - find_if(Table->operands(), IsaPred<Function>));
}

/// The place in the object's table, if the call looks like a virtual one.
static std::optional<int64_t> slotOf(const CallBase &Call) {
  const auto *Entry = dyn_cast<LoadInst>(Call.getCalledOperand());
  int64_t Offset = 0;
  const auto *Table = Entry ? dyn_cast<LoadInst>(GetPointerBaseWithConstantOffset(
                                  Entry->getPointerOperand(), Offset, Call.getDataLayout()))
                            : nullptr;
  if (!Table || !is_contained(Call.args(), Table->getPointerOperand()))
    return std::nullopt;
  return Offset / int64_t(sizeof(void *));
}

SmallVector<Function *> Definitions::pointeesFor(const CallBase &Call) {
  if (!Pointees) {
    Pointees.emplace();
    for (Function &F : Home)
      if (F.hasAddressTaken())
        addPointee(F);
    for (Function *F : Others ? Others->addressTaken() : SmallVector<Function *>())
      addPointee(*F);
  }
  SmallVector<Function *> All, InSlot;
  std::optional<int64_t> Slot = slotOf(Call);
  for (const Pointee &Each : (*Pointees)[Call.getFunctionType()])
    if (passesAlike(*Each.Body, Call)) {
      All.push_back(Each.Body);
      if (Slot && is_contained(Each.Slots, *Slot))
        InSlot.push_back(Each.Body);
    }
  return InSlot.empty() ? All : InSlot;
}

bool Definitions::canConfirm(const Function &Foreign, bool Rounds) {
  if (isInlineFunction(Foreign))
    return !Rounds || Others->copiesAgree(Foreign.getName());
  return !Others->exportedName(Foreign).empty();
}

static bool mayBeCopied(const GlobalValue &Any) {
  const auto *Data = dyn_cast<GlobalVariable>(&Any);
  return Data && Data->hasLocalLinkage() && Data->isConstant() &&
         !Data->getInitializer()->needsRelocation();
}

/// Whether a copy at another address would serve this use as well.
static bool onlyReads(const Use &Address, SmallPtrSetImpl<const User *> &Seen) {
  const User *Next = Address.getUser();
  if (const auto *Call = dyn_cast<CallBase>(Next))
    return Call->isArgOperand(&Address) &&
           (Call->doesNotCapture(Address.getOperandNo()) || mayBeDeferred(*Call));
  if (!isa<GetElementPtrInst, PHINode, SelectInst>(Next))
    return isa<LoadInst>(Next);
  return !Seen.insert(Next).second ||
         all_of(Next->uses(), [&](const Use &Each) { return onlyReads(Each, Seen); });
}

bool Definitions::canName(const GlobalValue &Foreign) {
  // The analysis takes two names for two objects.
  auto Renames = [&](const GlobalAlias &Alias) { return Alias.getAliaseeObject() == &Foreign; };
  if (!isa<Function, GlobalVariable>(Foreign) || Foreign.isThreadLocal() ||
      Foreign.hasExternalWeakLinkage() || Foreign.getAddressSpace() ||
      (isa<GlobalVariable>(Foreign) && any_of(Foreign.getParent()->aliases(), Renames)))
    return false;
  return !Foreign.hasLocalLinkage() || !Others->exportedName(Foreign).empty();
}

bool Definitions::canImport(const Instruction &I) {
  if (!isForeign(*I.getFunction()))
    return true;
  const auto *Call = dyn_cast<CallBase>(&I);
  for (const Use &Operand : I.operands()) {
    SmallVector<const Value *> Pending;
    if (!(Call && Call->isCallee(&Operand)))
      Pending.push_back(Operand);
    while (!Pending.empty()) {
      const auto *Part = dyn_cast<Constant>(Pending.pop_back_val());
      SmallPtrSet<const User *, 8> Seen;
      if (const auto *Global = dyn_cast_or_null<GlobalValue>(Part)) {
        // The copy that the linker keeps would use another file's variable of that name.
        if (isInlineFunction(*I.getFunction()) && Global->hasLocalLinkage() &&
            !mayBeCopied(*Global))
          return false;
        if (!canName(*Global) && !(mayBeCopied(*Global) && onlyReads(Operand, Seen)))
          return false;
      } else if (isa_and_nonnull<ConstantExpr, ConstantAggregate>(Part)) {
        append_range(Pending, Part->operands());
      } else if (Part && !isa<ConstantData>(Part)) {
        return false;
      }
    }
  }
  return true;
}

GlobalValue *Definitions::declare(const GlobalValue &Like, StringRef Name, bool IsExport) {
  const auto *Code = dyn_cast<Function>(&Like);
  if (GlobalValue *Known = Home.getNamedValue(Name)) {
    if (Known->hasLocalLinkage() || Known->isThreadLocal())
      throw Obstacle(Reason::UnknownCall, Name);
    return Known;
  }
  auto Linkage = Library.holds(Like) || (Code && Code->isIntrinsic())
                     ? GlobalValue::ExternalLinkage
                     : GlobalValue::ExternalWeakLinkage;
  GlobalValue *New = nullptr;
  if (Code) {
    auto *Declared = Function::Create(Code->getFunctionType(), Linkage, Name, Home);
    if (Code->isDeclaration())
      Declared->setAttributes(Code->getAttributes());
    New = Declared;
  } else {
    const auto &Data = cast<GlobalVariable>(Like);
    auto *Declared =
        new GlobalVariable(Home, Data.getValueType(), Data.isConstant() && !Data.isInterposable(),
                           Linkage, nullptr, Name);
    Declared->setAlignment(Data.getAlign());
    New = Declared;
  }
  if (IsExport || (Library.holds(Like) && Like.hasHiddenVisibility()))
    New->setVisibility(GlobalValue::HiddenVisibility);
  Added.emplace_back(New);
  return New;
}

GlobalValue *Definitions::importGlobal(GlobalValue &Other) {
  if (StringRef Name = Other.getName(); !Other.hasLocalLinkage()) {
    Name.consume_front(RealPrefix);
    return declare(Other, Name, /*IsExport=*/false);
  }
  if (isForeign(Other) && canName(Other))
    return declare(Other, Others->exportedName(Other), /*IsExport=*/true);
  if (!mayBeCopied(Other))
    throw Obstacle(Reason::UnknownCall, Other.getName());
  auto &Data = cast<GlobalVariable>(Other);
  auto *Copy = new GlobalVariable(Home, Data.getValueType(), /*isConstant=*/true,
                                  GlobalValue::PrivateLinkage, Data.getInitializer(), "pcc.data");
  Copy->setAlignment(Data.getAlign());
  Added.emplace_back(Copy);
  return Copy;
}

Constant *Definitions::import(Constant *Any) {
  if (auto *Global = dyn_cast<GlobalValue>(Any); Global && Global->getParent() != &Home) {
    if (!Imported.count(Global)) {
      GlobalValue *Own = importGlobal(*Global);
      Imported[Global] = Own;
    }
    return cast<Constant>(Imported[Global]);
  }
  if (!isa<ConstantExpr, ConstantAggregate>(Any))
    return Any;
  for (Value *Part : Any->operands())
    import(cast<Constant>(Part));
  return MapValue(Any, Imported);
}

Constant *Definitions::addressOf(Function &Defined) {
  std::string Name =
      isForeign(Defined) && !Defined.isDeclaration() ? Others->exportedName(Defined) : "";
  return Name.empty() ? import(&Defined) : declare(Defined, Name, /*IsExport=*/true);
}

Constant *Definitions::presenceOf(const Module &File) {
  return declare(*File.begin(), Others->exportedName(File), /*IsExport=*/true);
}

} // namespace pcc::ordered
