/// What a loop's body or a function does by itself, in clang's IR before any pass.
/// irgraph/tools/annotate/code.py documents the fields.

#include "Effects/Library.h"
#include "Native.h"
#include "Obstacle.h"

#include <pybind11/stl.h>

namespace py = pybind11;
using namespace llvm;
using namespace pcc;

using Blocks = SmallPtrSet<const BasicBlock *, 16>;
static constexpr const char *AnyType = "i8";

static std::string typeName(const Type &T) {
  std::string Name;
  raw_string_ostream(Name) << T;
  return T.isIntOrPtrTy() || T.isFloatTy() || T.isDoubleTy() ? Name : AnyType;
}

/// Whether it is a temporary, or a variable that these blocks declare.
static bool isOwn(Value *Place, const Blocks &Code) {
  return isa<AllocaInst>(Place) && all_of(findDVRDeclares(Place), [&](DbgVariableRecord *Record) {
           return Code.contains(Record->getParent());
         });
}

static py::dict describe(Function &F, const Blocks &Code) {
  std::set<std::string> Loaded, Stored;
  std::set<std::optional<std::string>> Calls;
  SmallPtrSet<AllocaInst *, 16> Frame;
  uint64_t Bytes = 0;
  bool Asserts = false, IsFixed = true;
  auto Note = [&](Value *Place, const std::string &Type, bool Writes) {
    if (!isa<AllocaInst>(Place) && !isOwn(getUnderlyingObject(Place), Code))
      (Writes ? Stored : Loaded).insert(Type);
  };
  py::dict Globals;
  for (BasicBlock &Block : F)
    for (Instruction &I :
         make_range(Code.contains(&Block) ? Block.begin() : Block.end(), Block.end())) {
      auto *Call = dyn_cast<CallBase>(&I);
      for (Value *Operand : Call ? Call->args() : I.operands()) {
        if (isOwn(Operand, Code))
          Frame.insert(cast<AllocaInst>(Operand));
        if (auto *Global = dyn_cast<GlobalValue>(getUnderlyingObject(Operand)))
          Globals[py::bytes(Global->getName().str())] =
              isa<GlobalVariable>(Global) && cast<GlobalVariable>(Global)->isConstant();
      }
      auto *Step = dyn_cast<GetElementPtrInst>(&I);
      auto *Record = Step ? dyn_cast<StructType>(Step->getSourceElementType()) : nullptr;
      if (Record && Record->hasName() && Record->getName().starts_with("union.")) {
        Loaded.insert(AnyType);
        Stored.insert(AnyType);
      }
      if (Value *Place = getLoadStorePointerOperand(&I))
        Note(Place, typeName(*getLoadStoreType(&I)), isa<StoreInst>(I));
      if (!Call)
        continue;
      for (unsigned Index = 0; Index < Call->arg_size(); ++Index)
        if (Type *Copy = Call->getParamByValType(Index))
          Bytes += F.getDataLayout().getTypeAllocSize(Copy);
      Asserts |= failsAssertion(*Call);
      if (isOpenCall(*Call)) {
        auto *Callee = dyn_cast<GlobalValue>(Call->getCalledOperand());
        Calls.insert(Callee ? std::optional(json::fixUTF8(Callee->getName())) : std::nullopt);
        continue;
      }
      try {
        for (const Touch &T : behaviourOf(I).Touches)
          Note(T.Pointer, AnyType, T.Writes);
      } catch (const Obstacle &) {
        Stored.insert(AnyType);
      }
    }
  for (AllocaInst *Local : Frame)
    if (auto Size = Local->getAllocationSize(F.getDataLayout()); Size && Local->isStaticAlloca())
      Bytes += *Size;
    else
      IsFixed = false;
  using namespace py::literals;
  return py::dict("loaded"_a = Loaded, "stored"_a = Stored, "calls"_a = Calls,
                  "globals"_a = Globals, "frame_bytes"_a = Bytes, "has_fixed_frame"_a = IsFixed,
                  "asserts"_a = Asserts);
}

/// Whether the optimiser might know a value in the serial loop, and not once threads share its
/// variables. Without an FMA instruction that matters only for variables that hold literals.
static bool isFixed(Value *V, const Loop &L, const Blocks &Body) {
  if (auto *Load = dyn_cast<LoadInst>(V)) {
    Value *Place = Load->getPointerOperand();
    Function &F = *Load->getFunction();
    bool HasFma = F.getFnAttribute("target-features").getValueAsString().contains("+fma");
    return isa<AllocaInst, GlobalVariable>(Place) && !isOwn(Place, Body) &&
           none_of(Place->users(), [&](User *U) {
             auto *Store = dyn_cast<StoreInst>(U);
             return Store && Store->getPointerOperand() == Place && Store->getFunction() == &F &&
                    (L.contains(Store) || !(HasFma || isa<Constant>(Store->getValueOperand())));
           });
  }
  return isa<Constant>(V) ||
         (isa<UnaryOperator, BinaryOperator, CastInst>(V) && V->getType()->isFloatingPointTy() &&
          all_of(cast<User>(V)->operands(), [&](Value *Part) { return isFixed(Part, L, Body); }));
}

/// Whether a path from `Start` that does not enter `Stop` loads a scalar before it stores to it.
static bool isLive(AllocaInst &Scalar, BasicBlock *Start, BasicBlock *Stop) {
  SmallSetVector<BasicBlock *, 16> Reached;
  Reached.insert(Start);
  for (unsigned Index = 0; Index < Reached.size(); ++Index) {
    BasicBlock *Block = Reached[Index];
    if (Block == Stop)
      continue;
    auto First =
        find_if(*Block, [&](Instruction &I) { return is_contained(I.operands(), &Scalar); });
    if (First == Block->end())
      Reached.insert_range(successors(Block));
    else if (!isa<StoreInst>(*First))
      return true;
  }
  return false;
}

static py::object describeLoop(OwnedModule &Owned, const std::string &Symbol, unsigned Line,
                               unsigned Column) {
  Function &F = *Owned.IR->getFunction(Symbol);
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  for (Loop *L : Loops.getLoopsInPreorder()) {
    DebugLoc Start = L->getStartLoc();
    auto Test = find_if(L->blocks(), [&](BasicBlock *Block) {
      return isa<BranchInst>(Block->getTerminator()) && L->isLoopExiting(Block);
    });
    if (!Start || Start.getLine() != Line || Start.getCol() != Column || Test == L->block_end())
      continue;
    BasicBlock *Entry = (*Test)->getTerminator()->getSuccessor(0);
    BasicBlock *Exit = (*Test)->getTerminator()->getSuccessor(1);
    SmallVector<BasicBlock *> Below;
    Dominators.getDescendants(Entry, Below);
    Blocks Body(from_range, Below);
    Body.erase(L->getLoopLatch()); // the increment of a `for`
    py::dict Result = describe(F, Body);
    Result["globals"] |= describe(F, Blocks(from_range, L->blocks()))["globals"];
    // Clang's own graph of a function leaves out exception handlers and OpenMP regions.
    py::dict Liveness;
    Result["liveness"] = Liveness;
    auto IsInLoop = [&](User *U) { return L->contains(cast<Instruction>(U)); };
    for (Instruction &I : F.getEntryBlock())
      if (auto *Local = dyn_cast<AllocaInst>(&I);
          Local && any_of(I.users(), IsInLoop) && !isOwn(Local, Body) && isAllocaPromotable(Local))
        Liveness[py::bytes(findDVRDeclares(Local).front()->getVariable()->getName().str())] =
            std::pair(isLive(*Local, Entry, Exit), isLive(*Local, Exit, nullptr));
    for (BasicBlock *Block : Below)
      for (Instruction &I : *Block)
        if (auto *Sum = dyn_cast<IntrinsicInst>(&I);
            Sum && Sum->getIntrinsicID() == Intrinsic::fmuladd)
          if (Value *A = Sum->getOperand(0), *B = Sum->getOperand(1);
              !(isa<Constant>(A) && isa<Constant>(B)) && isFixed(A, *L, Body) &&
              isFixed(B, *L, Body))
            Result["fuses_fixed_product"] = true;
    return Result;
  }
  return py::none();
}

void pcc::bindAnnotate(ModuleClass &Module) {
  Module.def("loop_code", describeLoop);
  Module.def("function_code", [](OwnedModule &Owned, const std::string &Symbol) -> py::object {
    GlobalValue *Named = Owned.IR->getNamedValue(Symbol);
    if (!Named)
      return py::none();
    auto &F = *cast<Function>(Named->getAliaseeObject());
    py::dict Result = describe(F, Blocks(from_range, make_pointer_range(F)));
    Result["is_replaceable"] = isReplaceable(*Named);
    Result["is_inline"] = Named->hasAvailableExternallyLinkage();
    return Result;
  });
  Module.def("declared_functions", [](OwnedModule &Owned) {
    py::list Names;
    for (Function &F : *Owned.IR)
      if (F.isDeclaration())
        Names.append(py::bytes(F.getName().str()));
    return Names;
  });
  Module.def("thread_local_bytes", [](OwnedModule &Owned) {
    uint64_t Bytes = 0;
    for (GlobalVariable &Global : Owned.IR->globals())
      if (Global.isThreadLocal() && Global.getValueType()->isSized())
        Bytes += Owned.IR->getDataLayout().getTypeAllocSize(Global.getValueType());
    return Bytes;
  });
}
