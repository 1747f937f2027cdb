// The inspector of a regular loop: one iteration's addresses, each with its step to the next's.
#include "Ordered/Stage.h"

#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace pcc::ordered {
namespace {

class InspectorWriter {
public:
  explicit InspectorWriter(Stage &Into)
      : Into(Into), Loop(Into.Loop), Regular(*Loop.Regular), Builder(Into.Code.getContext()) {}

  void write() {
    Analyses Known(Into.Code);
    stepCounters(Known);
    SmallVector<PHINode *> Merges;
    for (Instruction *I : Loop.Needs.All) {
      Instruction *Copy = Into.copyOf(I);
      if (!Copy || Next.contains(Copy))
        continue;
      if (auto *Merge = dyn_cast<PHINode>(Copy); Merge && Regular.kindOf(I) == Regularity::Linear)
        Next[Copy] =
            PHINode::Create(Copy->getType(), 2, "", Merges.emplace_back(Merge)->getIterator());
      else if (!Merge && any_of(Copy->operands(), [&](Value *V) { return Next.contains(V); }))
        follow(*Copy);
    }
    for (PHINode *Merge : Merges)
      for (auto [Incoming, From] : zip(Merge->incoming_values(), Merge->blocks()))
        cast<PHINode>(Next[Merge])->addIncoming(nextOf(Incoming), From);
    for (auto [A, Marker] : Into.Touches)
      report(*A, *Marker);
    limitTrips(Known);
  }

private:
  Value *nextOf(Value *V) const { return Next.lookup_or(V, V); }
  Value *widened(Value *V) {
    return V->getType()->isPointerTy() ? asNumber(Builder, V)
                                       : Builder.CreateSExt(V, Builder.getInt64Ty());
  }
  Value *stepOf(Value *V) {
    return V->getType()->isPointerTy() ? Builder.CreateSub(widened(nextOf(V)), widened(V))
                                       : widened(Builder.CreateSub(nextOf(V), V));
  }
  Value *call(StringRef Name, Type *Result, ArrayRef<Value *> Numbers) {
    SmallVector<Value *> Operands{Into.Code.getArg(0)};
    append_range(Operands, Numbers);
    auto Types = to_vector(map_range(Operands, [](Value *V) { return V->getType(); }));
    return Builder.CreateCall(libraryFunction(*Into.Code.getParent(), Name, Result, Types),
                              Operands);
  }
  void keepSign(Value *Number, Value *Step, unsigned Bits) {
    call("__pcc_keep_sign", Builder.getVoidTy(), {Number, Step, Builder.getInt64(Bits)});
  }
  /// While its sign stays, widening or shifting it keeps it linear, and so does comparing it.
  void keepSign(Value *V) {
    if (Next.contains(V))
      keepSign(widened(V), stepOf(V), Into.Code.getDataLayout().getTypeSizeInBits(V->getType()));
  }
  /// The difference stays negative, zero or positive.
  void keepOrder(Value *A, Value *B) {
    keepSign(A);
    keepSign(B);
    Value *Difference = Builder.CreateSub(widened(A), widened(B));
    Value *Step = Builder.CreateSub(stepOf(A), stepOf(B));
    keepSign(Difference, Step, 64);
    keepSign(Builder.CreateNeg(Difference), Builder.CreateNeg(Step), 64);
  }

  void stepCounters(Analyses &Known) {
    for (PHINode &Carried : Loop.Known.top().getHeader()->phis())
      if (Instruction *Copy = Into.copyOf(&Carried)) {
        const auto *Steps = dyn_cast<SCEVAddRecExpr>(Known.Evolution.getSCEV(Copy));
        Builder.SetInsertPoint(Into.Start);
        if (!Steps || !Steps->isAffine()) {
          leaveIf(Builder, Builder.getTrue(), __pcc_conflict);
          continue;
        }
        Value *Step = SCEVExpander(Known.Evolution, "step")
                          .expandCodeFor(Steps->getOperand(1), nullptr, Into.entryEnd());
        Next[Copy] = Copy->getType()->isPointerTy() ? Builder.CreatePtrAdd(Copy, Step)
                                                    : Builder.CreateAdd(Copy, Step);
      }
  }

  /// Works out the next iteration's value of an instruction that has a linear operand.
  void follow(Instruction &I) {
    Builder.SetInsertPoint(I.getNextNode());
    Value *First = I.getOperand(0);
    auto MovedBy = [&](Value *Step) {
      return Builder.CreateAdd(&I, Builder.CreateTrunc(Step, I.getType()));
    };
    if (isa<ICmpInst, MinMaxIntrinsic>(I))
      keepOrder(First, I.getOperand(1));
    if (isa<ICmpInst>(I))
      return;
    if (isa<MinMaxIntrinsic>(I)) {
      Next[&I] = Builder.CreateSelect(Builder.CreateICmpEQ(&I, First), nextOf(First),
                                      nextOf(I.getOperand(1)));
    } else if (isa<SExtInst, ZExtInst>(I)) {
      keepSign(First);
      Next[&I] = MovedBy(stepOf(First));
    } else if (isa<AShrOperator, LShrOperator>(I)) {
      keepSign(First);
      Next[&I] = MovedBy(Builder.CreateAShr(stepOf(First), widened(I.getOperand(1))));
    } else if (unsigned Bits = bitsKeptBy(I)) {
      keepSign(asNumber(Builder, &I), stepOf(First), std::min(Bits + 1, 64U));
      Next[&I] = MovedBy(stepOf(First));
    } else if (I.getOpcode() == Instruction::Or) {
      Next[&I] = Builder.CreateAdd(nextOf(First), nextOf(I.getOperand(1)));
    } else {
      Instruction *Twin = Builder.Insert(I.clone());
      Twin->dropPoisonGeneratingAnnotations();
      for (Use &Operand : Twin->operands())
        Operand = nextOf(Operand);
      Next[&I] = Twin;
    }
  }

  void report(const Access &A, CallInst &Marker) {
    Builder.SetInsertPoint(&Marker);
    const Tracks &Checks = Loop.tracks();
    Value *Pointer = Marker.getArgOperand(0);
    bool IsScratch = Loop.Shared.Groups[A.Group].Seems == Group::Scratch;
    // Reads of scratch space have no track, so they go by that of its writes.
    const __pcc_track *Own = find_if(ArrayRef(Checks.All), [&](const __pcc_track &Each) {
      return Each.__window == int(Checks.Windows.lookup(&A));
    });
    uint64_t Track = IsScratch ? Own - Checks.All.data() : Checks.Numbers.lookup(&A);
    int Use = !IsScratch ? __pcc_in_place : A.Writes ? __pcc_fills : __pcc_reads_back;
    Value *Cause = call("__pcc_inspect", Builder.getInt32Ty(),
                        {asNumber(Builder, Pointer), stepOf(Pointer), Marker.getArgOperand(1),
                         Builder.getInt32(Track), Builder.getInt32(Use)});
    mark(Builder, LeaveIf, Builder.getVoidTy(), {Builder.CreateIsNotNull(Cause), Cause});
    Marker.eraseFromParent();
  }

  /// The other threads wait for it, so a long iteration is better left to the loops inside it.
  void limitTrips(Analyses &Known) {
    constexpr uint64_t MostTrips = 1 << 17;
    AllocaInst *Left = Into.variable(Builder.getInt64(MostTrips));
    auto Nest = Known.top().getLoopsInPreorder();
    for (const llvm::Loop *L : drop_begin(Nest)) {
      Builder.SetInsertPoint(L->getHeader()->getFirstInsertionPt());
      Value *Fewer =
          Builder.CreateSub(Builder.CreateLoad(Builder.getInt64Ty(), Left), Builder.getInt64(1));
      Builder.CreateStore(Fewer, Left);
      leaveIf(Builder, Builder.CreateIsNull(Fewer), __pcc_full);
    }
  }

  Stage &Into;
  Slices &Loop;
  const Regularity &Regular;
  IRBuilder<> Builder;
  DenseMap<Value *, Value *> Next; ///< For each linear value.
};

} // namespace

void reportSteps(Stage &Inspector) { InspectorWriter(Inspector).write(); }

} // namespace pcc::ordered
