#include "Effects/Callees.h"
#include "Effects/Forwarding.h"
#include "Effects/Summaries.h"

#include "llvm/ADT/SCCIterator.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

/// The functions whose effects are still to be computed, as `scc_iterator` sees them.
template <> struct llvm::GraphTraits<pcc::CallNode *> {
  using NodeRef = pcc::CallNode *;
  using ChildIteratorType = std::vector<NodeRef>::iterator;
  static NodeRef getEntryNode(NodeRef Root) { return Root; }
  static auto child_begin(NodeRef N) { return N->Effects ? N->Below->end() : N->Below->begin(); }
  static auto child_end(NodeRef N) { return N->Below->end(); }
};

namespace pcc {

/// Instructions that inlining may add to one function.
static constexpr unsigned InlineBudget = 12'000;
/// Inlining bottom-up copies a body once for each level of callers, which is quadratic on a chain.
/// So a function larger than this is inlined only into loops, top-down.
static constexpr unsigned LargestHelper = 150;

void collectGlobals(Value *V, GlobalSet &Found) {
  if (auto *Global = dyn_cast<GlobalVariable>(V))
    Found.insert(Global);
  else if (isa<ConstantExpr, ConstantAggregate, GlobalAlias>(V))
    for (Value *Operand : cast<User>(V)->operands())
      collectGlobals(Operand, Found);
}

static SmallVector<CallBase *> visibleCalls(Function &F) {
  SmallVector<CallBase *> Calls;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I); Call && visibleCallee(*Call))
      Calls.push_back(Call);
  return Calls;
}

/// Whether it calls one of libstdc++'s compiled members that change a std::string.
static bool changesString(const CallBase &Call) {
  static const Regex Members("^_ZNSt7__cxx1112basic_stringI[^E]*ESaI.EE(aS|pL|[0-9]+(_M_)?"
                             "(append|assign|clear|erase|insert|push_back|replace|resize))");
  return Members.match(Call.getCalledOperand()->getName());
}

/// It counts as writing the variables whose address it gets, so that their values are not trusted.
static Behaviour optimisticBehaviour(CallBase &Call) {
  Behaviour Result{{}, /*SetsErrno=*/true};
  // An exact write shows the dependence if all iterations append to one string.
  if (changesString(Call))
    Result.Touches.push_back(
        {Call.getArgOperand(0), ConstantInt::get(Type::getInt64Ty(Call.getContext()), 1), true});
  for (auto [Index, Given] : enumerate(Call.args()))
    if (Given->getType()->isPointerTy() && !isa<Function, ConstantPointerNull>(Given))
      Result.Touches.push_back(
          {Given, nullptr,
           !Call.isByValArgument(Index) && isa<GlobalVariable>(getUnderlyingObject(Given, 0))});
  return Result;
}

static Function *enteredBy(Instruction &I) {
  auto *Call = dyn_cast<CallBase>(&I);
  return Call && visibleCallee(*Call) ? visibleCallee(*Call) : ownLibraryFunction(I);
}

/// Whether F may catch an exception and return. Without its handlers, it would seem never to.
static bool recovers(Function &F) {
  return F.hasPersonalityFn() && any_of(instructions(F), [](Instruction &I) {
           return isCallTo(I, "__cxa_begin_catch") &&
                  any_of(depth_first(I.getParent()),
                         [](BasicBlock *Next) { return isa<ReturnInst>(Next->getTerminator()); });
         });
}

/// Whether a promise covers F, though the analysis would refuse its body. No result depends on the
/// order of std::shared_ptr's atomic counts, or on the errno that std::stod and its like restore.
static bool isTakenOnTrust(Function &F) {
  return F.isVarArg() || recovers(F) || F.getName().starts_with("_ZNSt16_Sp_counted_base") ||
         F.getName().starts_with("_ZN9__gnu_cxx6__stoa");
}

static constexpr StringLiteral AllocatingMark = "pcc-allocating";

bool isAllocating(const Value &Callee) {
  static const Regex Operators("^_Z(n[wa]|d[la])");
  const auto *F = dyn_cast<Function>(&Callee);
  return F && (F->hasFnAttribute(AllocatingMark) || Operators.match(F->getName()) ||
               library::rowOf(F->getName()).Roles.find_first_of("sf") != StringRef::npos);
}

/// The inside of a growing container would give a dozen obstacles, where the user sees one call.
static void hideAllocatingLibrary(Module &M) {
  static const Regex Standard("^_Z(NK?)?(St|Sa|9__gnu_cxx)");
  SmallVector<Function *> Pending;
  for (Function &F : M)
    if (isAllocating(F))
      Pending.push_back(&F);
  while (!Pending.empty())
    for (User *U : Pending.pop_back_val()->users())
      if (Function *Caller = isa<CallBase>(U) ? cast<CallBase>(U)->getFunction() : nullptr;
          Caller && !isAllocating(*Caller) && Standard.match(Caller->getName())) {
        Caller->addFnAttr(AllocatingMark);
        hideBody(*Caller);
        Pending.push_back(Caller);
      }
}

Callees::Callees(Module &Copy, Trust In, bool Diagnoses) : Basis(In), Diagnoses(Diagnoses) {
  if (Diagnoses)
    hideAllocatingLibrary(Copy);
  for (Function &F : Copy)
    if (In == Trust::Promise && isTakenOnTrust(F))
      hideBody(F);
}

Function &Callees::flattened(Function &Root) {
  // Depth first, with a stack of its own, since a chain of calls may be of any length.
  SmallVector<std::pair<CallNode *, SmallVector<CallBase *>>, 0> Stack;
  auto Enter = [&](CallNode &Node) {
    // All of a cycle is marked, so that it does not matter which loop came to it first.
    CallNode *Top = &Node;
    while (Top->Progress == CallNode::Flat && Top->Cycle && Top->Cycle != Top)
      Top = Top->Cycle;
    if (Top->Progress == CallNode::Flattening) {
      Top->Cycle = Top->Cycle ? Top->Cycle : Top;
      for (auto Frame = Stack.rbegin(); Frame != Stack.rend() && Frame->first != Top; ++Frame)
        Frame->first->Cycle = Top;
    }
    if (Node.Progress != CallNode::Untouched)
      return;
    Node.Progress = CallNode::Flattening;
    dropAbnormalPaths(*Node.Code, Basis);
    tidy(*Node.Code);
    Stack.emplace_back(&Node, to_vector(reverse(visibleCalls(*Node.Code))));
  };
  for (Enter(node(Root)); !Stack.empty();) {
    if (auto &Calls = Stack.back().second; !Calls.empty()) {
      Enter(node(*visibleCallee(*Calls.pop_back_val())));
      continue;
    }
    CallNode &Node = *Stack.pop_back_val().first;
    inlineCalls(*Node.Code, /*IsLoop=*/false);
    Node.Progress = CallNode::Flat;
  }
  return Root;
}

GlobalSet Callees::inlineCalls(Function &F, bool IsLoop) {
  GlobalSet Named;
  SmallPtrSet<Function *, 8> Scanned;
  unsigned Spent = 0;
  // A call through a pointer may become direct once its caller is inlined.
  constexpr int Rounds = 3;
  for (int Round = 0; Round < Rounds; ++Round) {
    bool Changed = false;
    SmallVector<CallBase *> Calls = visibleCalls(F);
    for (size_t Next = 0; Next < Calls.size(); ++Next) {
      Function &Callee = flattened(*visibleCallee(*Calls[Next]));
      // The call and the return do not stay.
      unsigned Size = std::max(Callee.getInstructionCount(), 3U) - 2;
      if (node(Callee).Cycle || Spent + Size > InlineBudget || (!IsLoop && Size > LargestHelper))
        continue;
      if (IsLoop && Scanned.insert(&Callee).second)
        for (Instruction &I : instructions(Callee))
          for (Value *Operand : I.operands())
            collectGlobals(Operand, Named);
      Calls[Next]->setCalledFunction(&Callee);
      InlineFunctionInfo Info;
      if (!InlineFunction(*Calls[Next], Info, /*MergeAttributes=*/false, nullptr,
                          /*InsertLifetime=*/false)
               .isSuccess())
        continue;
      Spent += Size;
      Changed = true;
      if (IsLoop)
        copy_if(Info.InlinedCallSites, std::back_inserter(Calls),
                [](CallBase *Inner) { return visibleCallee(*Inner); });
    }
    if (!Changed)
      break;
    // A callee that always throws need not be declared `noreturn`.
    if (Basis == Trust::Promise)
      dropDeadEnds(F);
    tidy(F);
    if (IsLoop && forwardLocalPointers(F))
      tidy(F);
  }
  return Named;
}

SmallSetVector<Function *, 8> Callees::reachableFrom(Function &F) {
  SmallSetVector<Function *, 8> Reached;
  Reached.insert(&F);
  for (unsigned Next = 0; Next < Reached.size(); ++Next) {
    CallNode &Node = node(*Reached[Next]);
    if (!Node.Below) {
      Node.Below.emplace();
      for (Instruction &I : instructions(flattened(*Node.Code)))
        if (Function *Callee = enteredBy(I))
          Node.Below->push_back(&node(*Callee));
    }
    for (CallNode *Callee : *Node.Below)
      Reached.insert(Callee->Code);
  }
  return Reached;
}

const CallEffects &Callees::effectsOf(Function &F) {
  CallNode &Root = node(F);
  if (!Root.Effects) {
    reachableFrom(F);
    for (auto Cycle = scc_begin(&Root); !Cycle.isAtEnd(); ++Cycle)
      if (!Cycle->front()->Effects)
        summariseCycle(*Cycle);
  }
  return *Root.Effects;
}

/// Requires: the effects of all that the members call outside the cycle, which may be of one.
void Callees::summariseCycle(ArrayRef<CallNode *> Members) {
  DenseMap<CallNode *, SmallVector<CallNode *>> Callers;
  SetVector<CallNode *> Pending;
  for (CallNode *Member : reverse(Members)) {
    Member->Effects = &Index.Functions[programWideName(*Member->Code)].Effects.emplace();
    Pending.insert(Member);
    for (CallNode *Callee : *Member->Below)
      Callers[Callee].push_back(Member);
  }
  while (!Pending.empty())
    if (CallNode *Next = Pending.pop_back_val(); extendEffects(*Next))
      Pending.insert_range(Callers[Next]);
}

MemoryUse Callees::useOf(const Value *Object, bool Writes) {
  if (const auto *Parameter = dyn_cast_or_null<Argument>(Object))
    return {MemoryUse::Parameter, Parameter->getArgNo(), "", Writes && !Parameter->hasByValAttr()};
  auto *Global = dyn_cast_or_null<GlobalVariable>(const_cast<Value *>(Object));
  if (!Global)
    return {MemoryUse::Unknown, 0, "", Writes};
  if (!Global->hasName())
    Global->setName("pcc.unnamed");
  std::string Name = programWideName(*Global);
  Globals[Name] = Global;
  return {MemoryUse::Global, 0, Name, Writes};
}

/// Returns whether the effects grew.
bool Callees::extendEffects(CallNode &Node) {
  CallEffects &Known = *Node.Effects;
  if (Known.Problem)
    return false;
  auto Before = std::pair(Known.Uses.size(), Known.SetsErrno);
  std::set<MemoryUse> Listed(Known.Uses.begin(), Known.Uses.end());
  auto Add = [&](const MemoryUse &Used) {
    if (Listed.insert(Used).second)
      Known.Uses.push_back(Used);
  };
  try {
    for (Instruction &I : instructions(*Node.Code)) {
      if (auto *Local = dyn_cast<AllocaInst>(&I); Local && !Local->isStaticAlloca())
        throw Obstacle(Reason::LargeFrame);
      Behaviour Does = behaviour(I, /*WithGlobals=*/false);
      Known.SetsErrno |= Does.SetsErrno;
      for (const Touch &T : Does.Touches) {
        SmallVector<const Value *> Objects;
        getUnderlyingObjects(T.Pointer, Objects, nullptr, /*MaxLookup=*/0);
        for (const Value *Object : Objects)
          if (!isa<AllocaInst>(Object))
            Add(useOf(Object, T.Writes));
      }
      if (Function *Callee = enteredBy(I))
        Add({MemoryUse::Callee, 0, programWideName(*Callee), false});
    }
  } catch (const Obstacle &Why) {
    Known.Problem = {Why.Code, Why.Subject};
    return true;
  }
  return Before != std::pair(Known.Uses.size(), Known.SetsErrno);
}

std::optional<Obstacle> Callees::obstacleAt(Instruction &I) {
  try {
    strictBehaviour(I, /*WithGlobals=*/false);
    return std::nullopt;
  } catch (const Obstacle &Why) {
    return Why;
  }
}

Behaviour Callees::behaviour(Instruction &I, bool WithGlobals) {
  return Diagnoses && obstacleAt(I) ? Behaviour() : strictBehaviour(I, WithGlobals);
}

/// Without `WithGlobals`, a call touches only what its arguments point to.
Behaviour Callees::strictBehaviour(Instruction &I, bool WithGlobals) {
  if (Function *Own = ownLibraryFunction(I)) {
    auto IsState = [&](const MemoryUse *Used) {
      return Used->Of == MemoryUse::Unknown ||
             (Used->Of == MemoryUse::Global && !Globals[Used->Name]->isConstant());
    };
    if (const CallEffects &Known = effectsOf(*Own);
        Known.Problem || any_of(Index.allUses(Known), IsState))
      throw Obstacle(Reason::UnknownCall, Own->getName(), &I);
  }
  // The first iteration to read the guard of a static local would initialise that.
  if (StringRef Name = isa<LoadInst>(I) ? I.getOperand(0)->getName() : "";
      Basis == Trust::Promise && Name.consume_front("_ZGV"))
    throw Obstacle(Reason::CalleeState, ("_Z" + Name).str(), &I);
  auto *Call = dyn_cast<CallBase>(&I);
  Function *Callee = Call ? visibleCallee(*Call) : nullptr;
  if (!Callee)
    return isOptimistic() && Call && isOpenCall(*Call) ? optimisticBehaviour(*Call)
                                                       : behaviourOf(I);
  const CallEffects &Known = effectsOf(*Callee);
  if (Known.Problem)
    throw Obstacle(Known.Problem->Code, Known.Problem->Subject, &I);
  Behaviour Result{{}, Known.SetsErrno};
  for (const MemoryUse *Used :
       WithGlobals ? Index.allUses(Known) : to_vector(make_pointer_range(Known.Uses)))
    if (Used->Of == MemoryUse::Parameter)
      Result.Touches.push_back({Call->getArgOperand(Used->Number), nullptr, Used->Writes});
    else if (WithGlobals)
      Result.Touches.push_back({Globals.lookup(Used->Name), nullptr, Used->Writes});
  return Result;
}

uint64_t Callees::frameBytes(Function &F) {
  uint64_t Total = 0;
  for (Function *Below : reachableFrom(F))
    for (Instruction &I : Below->getEntryBlock())
      if (auto *Local = dyn_cast<AllocaInst>(&I); Local && Local->isStaticAlloca())
        Total += Local->getAllocationSize(F.getDataLayout())->getKnownMinValue();
  return Total;
}

} // namespace pcc
