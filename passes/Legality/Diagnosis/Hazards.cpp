#include "Legality/Diagnosis/Diagnosis.h"

#include "llvm/Support/Regex.h"

using namespace llvm;

namespace pcc {

/// The object of a standard container's member function that may change it. Otherwise null.
static const Value *changedContainer(const CallBase &Call) {
  static const Regex Members("^_ZNSt(3__1|7__cxx11)?[0-9]+(vector|deque|(forward_)?list|stack|"
                             "(unordered_)?(multi)?(map|set)|(priority_)?queue|basic_string)I");
  unsigned Object = Call.hasStructRetAttr();
  return Members.match(Call.getCalledOperand()->getName()) && Object < Call.arg_size()
             ? Call.getArgOperand(Object)
             : nullptr;
}

/// Whether it is an element whose subscript was read from an array, and not from a variable.
static bool isPickedByData(const Value *Pointer) {
  const auto *Element = dyn_cast<GetElementPtrInst>(Pointer->stripInBoundsConstantOffsets());
  const Value *Subscript = Element ? Element->getOperand(Element->getNumIndices()) : nullptr;
  while (isa_and_nonnull<CastInst>(Subscript))
    Subscript = cast<CastInst>(Subscript)->getOperand(0);
  return isa_and_nonnull<LoadInst>(Subscript) &&
         !isa<GlobalVariable>(getLoadStorePointerOperand(Subscript));
}

/// The place of I, as if the calls that lead to its function had been inlined.
static const DILocation *placeVia(const Instruction &I, const DILocation *Calls) {
  SmallVector<const DILocation *> Frames;
  for (const DILocation *At = I.getDebugLoc(); At; At = At->getInlinedAt())
    Frames.push_back(At);
  for (const DILocation *At : reverse(Frames))
    Calls = DILocation::get(I.getContext(), At->getLine(), At->getColumn(), At->getScope(),
                            const_cast<DILocation *>(Calls));
  return Calls;
}

namespace {

class HazardFinder {
public:
  HazardFinder(Variables &Program, Function &Body) : Program(Program), Body(Body) {
    for (Instruction &I : instructions(Body))
      if (auto *Store = dyn_cast<StoreInst>(&I))
        Assigned[Store->getPointerOperand()] = Store->getValueOperand()->getType();
    Pending.emplace_back(&Body, nullptr);
  }

  void run() {
    // Breadth first, so that each callee is shown with the shortest way to it.
    for (; !Pending.empty(); Pending.pop_front()) {
      auto [F, Calls] = Pending.front();
      df_iterator_default_set<BasicBlock *> Returning;
      for (BasicBlock &Block : *F)
        if (isa<ReturnInst>(Block.getTerminator()))
          for_each(inverse_depth_first_ext(&Block, Returning), [](BasicBlock *) {});
      for (BasicBlock *Block : ReversePostOrderTraversal(F))
        for (Instruction &I : *Block)
          Returning.contains(Block) ? visit(I, Calls) : visitDeadEnd(I, Calls);
    }
  }

private:
  void note(Reason Code, StringRef Subject, const Instruction &I, const DILocation *Calls) {
    Obstacle Why(Code, Subject);
    Why.addPlace(placeVia(I, Calls));
    Program.refuse(Why);
  }

  /// The way out is the obstacle, and not the message that is printed on the way there.
  void visitDeadEnd(Instruction &I, const DILocation *Calls) {
    auto *Call = dyn_cast<CallBase>(&I);
    if (Call && Call->doesNotReturn() && !failsAssertion(*Call))
      note(startsException(I) ? Reason::MayThrow : Reason::EarlyExit, "", I, Calls);
  }

  void visit(Instruction &I, const DILocation *Calls) {
    auto *Call = dyn_cast<CallBase>(&I);
    if (Function *Callee = Call ? visibleCallee(*Call) : nullptr;
        Callee && Entered.insert(Callee).second)
      Pending.emplace_back(&Program.callees().flattened(*Callee), placeVia(I, Calls));
    std::optional<Obstacle> Why = Program.callees().obstacleAt(I);
    if (Why && Call && isOpenCall(*Call) && !visibleCallee(*Call))
      visitUnseen(*Call, *Why, Calls);
    else if (Why)
      note(Why->Code, Why->Subject, I, Calls);
  }

  void visitUnseen(CallBase &Call, const Obstacle &Why, const DILocation *Calls) {
    StringRef Symbol = Why.Subject;
    if (Symbol.starts_with("__cxa_guard_"))
      return;
    const Value *Container = changedContainer(Call);
    bool Allocates = Container || isAllocating(*Call.getCalledOperand());
    if (const Variable *Holder = Container ? sharedRoot(Container) : nullptr)
      note(Reason::SharedContainer, Holder->Name, Call, Calls);
    else if (Container && isPickedByData(Container))
      note(Reason::UnknownSubscript, "", Call, Calls);
    else
      note(Allocates ? Reason::Allocation : Why.Code, Allocates ? "" : Symbol, Call, Calls);
    Program.findings().MayCollide |= Container && !comesFromUnseenCall(Container);

    // Only a C++ symbol shows that its function takes references to constants.
    bool MayWrite = !Allocates && !Symbol.contains("RK") && !Symbol.starts_with("_ZNK");
    for (Use &Given : Call.args())
      if (const Variable *Holder = Given->getType()->isPointerTy() ? sharedRoot(Given) : nullptr) {
        bool IsScalar = Given == Holder->StandIn && Holder->Size && *Holder->Size <= sizeof(void *);
        Program.findings().MayCollide |= MayWrite || !IsScalar;
        if (IsScalar && MayWrite && !Assigned.contains(Given))
          note(Reason::LentVariable, Holder->Name, Call, Calls);
        else if (IsScalar && Call.getFunction() == &Body)
          takeBack(Given, MayWrite);
      }
  }

  /// A variable whose address a call gets stays in memory, where not even a counter is understood.
  /// So the call loses the address. One that `MayWrite` sets the variable, unless it is the
  /// counter.
  void takeBack(Use &Given, bool MayWrite) {
    const BasicBlock *Header = Body.getEntryBlock().getSingleSuccessor();
    bool IsTested = any_of(Given->users(), [&](const User *U) {
      return isa<LoadInst>(U) && cast<LoadInst>(U)->getParent() == Header;
    });
    if (MayWrite && !IsTested) {
      IRBuilder<> Builder(cast<Instruction>(Given.getUser()));
      Builder.CreateStore(Builder.CreateFreeze(PoisonValue::get(Assigned.lookup(Given))), Given);
    }
    Given.set(Constant::getNullValue(Given->getType()));
  }

  /// The variable that the pointer comes from, if it is the same in every iteration.
  const Variable *sharedRoot(const Value *Pointer) const {
    Pointer = Pointer->stripInBoundsConstantOffsets();
    if (const auto *Load = dyn_cast<LoadInst>(Pointer))
      return Assigned.contains(Load->getPointerOperand()) ? nullptr
                                                          : sharedRoot(Load->getPointerOperand());
    auto *Global = dyn_cast<GlobalVariable>(const_cast<Value *>(Pointer));
    return Global && !Global->isConstant() ? &Program.standingFor(*Global) : nullptr;
  }

  Variables &Program;
  Function &Body;
  DenseMap<const Value *, Type *> Assigned;
  SmallPtrSet<const Function *, 16> Entered;
  std::deque<std::pair<Function *, const DILocation *>> Pending;
};

} // namespace

void noteHazards(Variables &Program, Function &Body) { HazardFinder(Program, Body).run(); }

} // namespace pcc
