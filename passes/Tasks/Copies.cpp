#include "Tasks/Copies.h"
#include "Effects/Library.h"
#include "Ordered/Declining.h"
#include "Ordered/Stage.h"
#include "Tasks/Permits.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pcc::tasks {

static constexpr StringLiteral LibraryMark = "pcc-tasks";

CallInst *callLibrary(IRBuilderBase &Builder, StringRef Name, Type *Result,
                      ArrayRef<Value *> Arguments) {
  FunctionCallee Callee = ordered::libraryFunction(
      *Builder.GetInsertBlock()->getModule(), Name, Result ? Result : Builder.getVoidTy(),
      map_to_vector(Arguments, std::mem_fn(&Value::getType)));
  CallInst *Call = Builder.CreateCall(Callee, Arguments);
  Call->addFnAttr(Attribute::get(Builder.getContext(), LibraryMark));
  return Call;
}

bool isLibraryCall(const Instruction &I) {
  return isa<CallInst>(I) && cast<CallInst>(I).hasFnAttr(LibraryMark);
}

static void leaveAt(Instruction &I) {
  IRBuilder<> Builder(&I);
  CallInst *Call = callLibrary(Builder, "__pcc_leave_tasks");
  Call->setDoesNotReturn();
  Call->addFnAttr(Attribute::Cold);
  changeToUnreachable(&I);
}

void leaveIf(IRBuilderBase &Builder, Value *Condition) {
  leaveAt(*ordered::ifRarely(Builder, Condition));
}

Function *functionBeside(Function &Like, FunctionType *Type, const Twine &Suffix) {
  Function *New = Function::Create(Type, GlobalValue::InternalLinkage, Like.getName() + Suffix,
                                   Like.getParent());
  for (Attribute Each : Like.getAttributes().getFnAttrs())
    if (Each.isStringAttribute() || Each.hasAttribute(Attribute::UWTable) ||
        Each.hasAttribute(Attribute::StrictFP))
      New->addFnAttr(Each);
  return New;
}

CallInst *callAsDeclared(IRBuilderBase &Builder, Function &Callee, ArrayRef<Value *> Arguments) {
  CallInst *Call = Builder.CreateCall(&Callee, Arguments);
  Call->setCallingConv(Callee.getCallingConv());
  Call->setAttributes(Callee.getAttributes().removeFnAttributes(Callee.getContext()));
  return Call;
}

Copies::~Copies() {
  for (Function *Each : Made)
    Each->dropAllReferences();
  for (Function *Each : Made)
    Each->eraseFromParent();
}

void Copies::keep() {
  // Those that were refused have lost their bodies.
  erase_if(Made, [](Function *Each) { return !Each->isDeclaration(); });
}

static void declineThreads(Function &F) {
  for (WeakVH &Each : SmallVector<WeakVH>(make_pointer_range(instructions(F)))) {
    auto *I = cast_or_null<Instruction>(Each);
    Constant *Result = I ? ordered::resultIfDeclined(*I) : nullptr;
    if (Result)
      replaceAndRecursivelySimplify(I, Result);
    if (Each && (Result || ordered::keepsBooks(*I)))
      I->eraseFromParent();
  }
}

static void foldBranches(Function &F) {
  for (bool Changed = true; Changed;) {
    Changed = removeUnreachableBlocks(F);
    for (BasicBlock &Block : F)
      for (Instruction &I : make_early_inc_range(Block))
        if (isInstructionTriviallyDead(&I)) {
          I.eraseFromParent();
        } else if (I.getType()->isIntOrPtrTy() && !I.use_empty() && isa<PHINode, ICmpInst>(I)) {
          if (Value *Simpler = simplifyInstruction(&I, F.getDataLayout())) {
            I.replaceAllUsesWith(Simpler);
            Changed = true;
          }
        }
  }
}

/// What the optimiser has inferred is untrue of code that calls the run-time library.
template <typename Holder> static void dropPromises(Holder &Each) {
  AttributeMask Promises;
  for (auto Kind : {Attribute::Memory, Attribute::NoSync, Attribute::WillReturn, Attribute::NoFree,
                    Attribute::NoRecurse, Attribute::Speculatable, Attribute::MustProgress})
    Promises.addAttribute(Kind);
  Each.removeFnAttrs(Promises);
}

Function *Copies::clone(Function &Original) {
  SmallVector<Type *> Parameters(Original.getFunctionType()->params());
  Parameters.push_back(PointerType::getUnqual(Original.getContext()));
  Function *Copy = functionBeside(
      Original, FunctionType::get(Original.getReturnType(), Parameters, false), ".pcc_task");
  Made.push_back(Copy);
  ValueToValueMapTy Mapped;
  for (auto [Old, New] : zip(Original.args(), Copy->args()))
    Mapped[&Old] = &New;
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(Copy, &Original, Mapped, CloneFunctionChangeType::LocalChangesOnly, Returns);
  Copy->setLinkage(GlobalValue::InternalLinkage);
  Copy->setPrefixData(nullptr);
  Copy->setDoesNotThrow();
  // Otherwise a large frame could reach past the stack's guard page.
  Copy->addFnAttr("probe-stack", "inline-asm");
  dropPromises(*Copy);
  // No exception is thrown in a copy: the attempt ends first.
  for (BasicBlock &Block : *Copy)
    if (auto *Invoke = dyn_cast<InvokeInst>(Block.getTerminator()))
      changeToCall(Invoke);
  EliminateUnreachableBlocks(*Copy);
  Copy->setPersonalityFn(nullptr);
  if (Original.getParent()->getNamedValue("__pcc_open")) {
    declineThreads(*Copy);
    foldBranches(*Copy);
  }
  // The survey's IR still has its variables in memory.
  SmallVector<AllocaInst *> Variables;
  for (Instruction &I : Copy->getEntryBlock())
    if (auto *Local = dyn_cast<AllocaInst>(&I); Local && isAllocaPromotable(Local))
      Variables.push_back(Local);
  DominatorTree Dominators(*Copy);
  PromoteMemToReg(Variables, Dominators);
  return Copy;
}

Function &Copies::of(Function &Original) {
  constexpr uint64_t MostInstructions = 30000, DeepestCalls = 100;
  if (auto Known = Refused.find(&Original); Known != Refused.end())
    throw Known->second;
  if (Function *Known = ByOriginal.lookup(&Original))
    return *Known;
  Size += Original.getInstructionCount();
  if (Size > MostInstructions || UnderWay.size() == DeepestCalls || Original.isVarArg() ||
      Original.hasFnAttribute(Attribute::Naked) || Original.callsFunctionThatReturnsTwice() ||
      any_of(Original, std::mem_fn(&BasicBlock::hasAddressTaken)))
    throw Obstacle(Reason::UnknownCall, Original.getName());
  size_t Before = ByOriginal.size();
  Function *Copy = ByOriginal[&Original] = clone(Original);
  UnderWay.insert(Copy);
  try {
    adopt(*Copy);
  } catch (const Obstacle &Why) {
    // The copies that were made since may call this one.
    while (ByOriginal.size() > Before) {
      ByOriginal.back().second->deleteBody();
      ByOriginal.pop_back();
    }
    UnderWay.erase(Copy);
    Refused.emplace(&Original, Why);
    throw;
  }
  UnderWay.erase(Copy);
  bool Rounds = any_of(instructions(*Copy), IsaPred<FPMathOperator>);
  if (isReplaceable(Original) || (!Original.hasExactDefinition() && Rounds))
    Replaceable.insert(&Original);
  return *Copy;
}

/// The blocks from which the function cannot return, but for those that may end it with success.
static SmallPtrSet<const BasicBlock *, 8> failingBlocks(Function &F) {
  auto Succeeds = [](const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    if (!Call || !Call->doesNotReturn() || isLibraryCall(I))
      return false;
    return Call->getCalledOperand()->getName().contains("longjmp") ||
           (library::rowOf(*Call).has(library::Exits) && Call->arg_size() &&
            isa<Constant>(Call->getArgOperand(0)) &&
            cast<Constant>(Call->getArgOperand(0))->isNullValue());
  };
  SmallPtrSet<const BasicBlock *, 8> Failing;
  for (BasicBlock *Block : post_order(&F))
    if (!isa<ReturnInst>(Block->getTerminator()) && none_of(*Block, Succeeds) &&
        all_of(successors(Block), [&](BasicBlock *Next) { return Failing.contains(Next); }))
      Failing.insert(Block);
  return Failing;
}

static bool complains(const Instruction &I) {
  return isa<CallBase>(I) && any_of(I.operands(), [](const Value *Given) {
           const Value *Loaded = getLoadStorePointerOperand(Given);
           return Given->getName() == "_ZSt4cerr" || (Loaded && Loaded->getName() == "stderr");
         });
}

void Copies::adopt(Function &Copy) {
  for (Instruction *I : SmallVector<Instruction *>(make_pointer_range(instructions(Copy))))
    if (auto *Call = dyn_cast<CallInst>(I); Call && Call->isIndirectCall())
      expandIndirect(*Call);
  auto Failing = failingBlocks(Copy);
  ReversePostOrderTraversal<Function *> Order(&Copy);
  SmallPtrSet<BasicBlock *, 32> Reached{&Copy.getEntryBlock()};
  for (BasicBlock *Block : Order) {
    if (!Reached.contains(Block))
      continue;
    for (Instruction &I : make_early_inc_range(*Block)) {
      try {
        adopt(I);
        continue;
      } catch (const Obstacle &Why) {
        if (!Failing.contains(Block) && !complains(I) && !isCallTo(I, "__pcc_scan"))
          throw;
        if (!FirstRare)
          FirstRare = Why;
      }
      leaveAt(I);
      break;
    }
    Reached.insert_range(successors(Block));
  }
  EliminateUnreachableBlocks(Copy);
  // Each cycle must be a loop, to get its polls.
  ReversePostOrderTraversal<const Function *> Left(&Copy);
  if (LoopInfo Loops{DominatorTree(Copy)}; containsIrreducibleCFG<const BasicBlock *>(Left, Loops))
    throw Obstacle(Reason::CallsOptimisedAway);
  // Code that the serial program would not reach may get there.
  for (BasicBlock &Block : Copy)
    if (Instruction *End = Block.getTerminator();
        isa<UnreachableInst>(End) && !(End->getPrevNode() && isLibraryCall(*End->getPrevNode()) &&
                                       cast<CallInst>(End->getPrevNode())->doesNotReturn()))
      leaveAt(*End);
}

/// Returns false unless it calls a plain form of the allocator.
static bool replaceAllocator(CallInst &Call) {
  const library::Row &Row = library::rowOf(Call);
  if (Row.Class != library::Heap || !library::hasArgumentsOfRow(Call) || Row.Roles == "fs")
    return false;
  IRBuilder<> Builder(&Call);
  Value *Permits = permitsOf(*Call.getFunction()), *First = Call.getArgOperand(0);
  if (Row.Roles.starts_with("f")) {
    if (!Call.use_empty())
      return false;
    callLibrary(Builder, "__pcc_task_free", nullptr, {Permits, First});
  } else {
    bool Clears = Row.Roles == "ss";
    Value *Bytes = ordered::asNumber(Builder, First);
    if (Clears)
      Bytes = Builder.CreateIntrinsic(
          Intrinsic::umul_fix_sat, Bytes->getType(),
          {Bytes, ordered::asNumber(Builder, Call.getArgOperand(1)), Builder.getInt32(0)});
    Call.replaceAllUsesWith(callLibrary(Builder, "__pcc_task_allocate", Call.getType(),
                                        {Permits, Bytes, Builder.getInt32(Clears)}));
  }
  Call.eraseFromParent();
  return true;
}

/// Whether it holds a variable's address against a number from elsewhere. Tasks have other stacks.
static bool measuresStack(const Instruction &I) {
  auto IsOwn = [](const Value *V) {
    return isa<PtrToIntInst>(V) &&
           isa<AllocaInst>(getUnderlyingObject(cast<User>(V)->getOperand(0)));
  };
  return isa<SubOperator, ICmpInst>(I) && any_of(I.operands(), IsOwn) &&
         any_of(I.operands(), IsaPred<LoadInst, Argument>);
}

void Copies::adopt(Instruction &I) {
  // The code generator fuses such operations only within a block, and the copies have more blocks.
  if (isa<FPMathOperator>(I) && !I.hasAllowReassoc() &&
      (I.hasAllowContract() || I.hasAllowReciprocal() || I.hasApproxFunc()))
    throw Obstacle(Reason::ConstantFolding);
  auto *Call = dyn_cast<CallInst>(&I);
  if (isLibraryCall(I) || isCallTo(I, "__pcc_divide"))
    return;
  if (Function *Callee = Call ? visibleCallee(*Call) : nullptr; Callee && !isProvedCall(*Call)) {
    redirect(*Call, *Callee);
    return;
  }
  if (Function *Own = ownLibraryFunction(I))
    throw Obstacle(Reason::UnknownCall, Own->getName(), &I);
  // Its body may not be the one that the program calls.
  if (Function *Hidden = Call ? Call->getCalledFunction() : nullptr;
      Hidden && !Hidden->isDeclarationForLinker())
    throw Obstacle(Reason::UnknownCall, Hidden->getName(), &I);
  if (measuresStack(I))
    throw Obstacle(Reason::LocalAddress);
  if (!Call || !Call->getCalledFunction() || !replaceAllocator(*Call))
    touchesOf(I);
}

void Copies::redirect(CallInst &Call, Function &Original) {
  if (Call.isMustTailCall() || Call.getCallingConv() != Original.getCallingConv())
    throw Obstacle(Reason::UnknownCall, Original.getName(), &Call);
  Function &Copy = of(Original);
  SmallVector<Value *> Arguments(Call.args());
  Arguments.push_back(permitsOf(*Call.getFunction()));
  IRBuilder<> Builder(&Call);
  CallInst *New = callAsDeclared(Builder, Copy, Arguments);
  if (UnderWay.contains(&Copy))
    Recursive.emplace_back(New);
  Call.replaceAllUsesWith(New);
  Call.eraseFromParent();
}

/// Tests the pointer against each function that it may lead to and that can be copied.
void Copies::expandIndirect(CallInst &Call) {
  constexpr size_t MostTargets = 16;
  SmallVector<Function *> Targets = Bodies.pointeesFor(Call);
  if (Targets.size() > MostTargets || Call.isMustTailCall())
    return;
  erase_if(Targets, [&](Function *Target) {
    try {
      if (Target->getName().contains(".pcc_")) // The program has no pointer to another's copies.
        return true;
      if (!Target->isDeclaration())
        of(*Target);
      return false;
    } catch (const Obstacle &) {
      return true;
    }
  });
  if (Targets.empty())
    return;
  BasicBlock *Test = Call.getParent(), *After = Test->splitBasicBlock(&Call);
  Test->getTerminator()->eraseFromParent();
  IRBuilder<> Builder(Test);
  Builder.SetCurrentDebugLocation(Call.getDebugLoc());
  PHINode *Result =
      Call.use_empty() ? nullptr : PHINode::Create(Call.getType(), 2, "", After->begin());
  for (Function *Target : Targets) {
    auto *Then = BasicBlock::Create(Call.getContext(), "", Test->getParent(), After);
    auto *Else = BasicBlock::Create(Call.getContext(), "", Test->getParent(), After);
    Builder.CreateCondBr(Builder.CreateICmpEQ(Call.getCalledOperand(), Target), Then, Else);
    Builder.SetInsertPoint(Then);
    auto *Direct = cast<CallInst>(Builder.Insert(Call.clone()));
    Direct->setCalledFunction(Target);
    Builder.CreateBr(After);
    if (Result)
      Result->addIncoming(Direct, Then);
    Builder.SetInsertPoint(Else);
  }
  Builder.CreateUnreachable();
  if (Result)
    Call.replaceAllUsesWith(Result);
  Call.eraseFromParent();
}

} // namespace pcc::tasks
