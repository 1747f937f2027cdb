// Brings the copy of a loop into the few forms that its analysis knows.
#include "Effects/Callees.h"
#include "Ordered/Containers.h"
#include "Ordered/Markers.h"
#include "Ordered/Provenance.h"
#include "Ordered/RareUpdates.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/ScalarizeMaskedMemIntrin.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/UnifyLoopExits.h"

using namespace llvm;

namespace pcc::ordered {

template <typename Pass> static void run(Pass Transform, Function &F) {
  FunctionAnalysisManager FAM;
  FAM.registerPass([] { return PassInstrumentationAnalysis(); });
  FAM.registerPass([] { return DominatorTreeAnalysis(); });
  FAM.registerPass([] { return LoopAnalysis(); });
  FAM.registerPass([] { return AssumptionAnalysis(); });
  FAM.registerPass([] { return TargetIRAnalysis(); });
  Transform.run(F, FAM);
}

/// Where vectors are stored downwards and loaded as one, LLVM 22's SROA may put the shuffle that
/// joins them in front of one of them.
static void promoteVariables(Function &F) {
  run(SROAPass(SROAOptions::PreserveCFG), F);
  for (bool Changed = true; std::exchange(Changed, false);)
    for (Instruction &I : make_early_inc_range(instructions(F)))
      for (Value *Operand : I.operand_values())
        if (auto *Part = dyn_cast<Instruction>(Operand); isa<ShuffleVectorInst>(I) && Part &&
                                                         Part->getParent() == I.getParent() &&
                                                         I.comesBefore(Part)) {
          I.moveAfter(Part);
          Changed = true;
        }
}

static bool involvesFloats(const Instruction &I) {
  auto IsFloat = [](const Value *V) { return V->getType()->isFPOrFPVectorTy(); };
  return !isa<PHINode, LoadInst>(I) && (IsFloat(&I) || any_of(I.operands(), IsFloat));
}

/// Leaves floating-point operations as they are, even unused ones, since they raise flags.
static void foldIntegers(Function &F) {
  const BasicBlock *Header = F.getEntryBlock().getSingleSuccessor();
  for (bool Changed = true; Changed;) {
    Changed = false;
    for (BasicBlock *Block : ReversePostOrderTraversal(&F))
      for (Instruction &I : make_early_inc_range(*Block)) {
        if (involvesFloats(I) || (isa<PHINode>(I) && Block == Header))
          continue;
        if (Value *Simpler =
                isa<LoadInst>(I) ? nullptr : simplifyInstruction(&I, F.getDataLayout()))
          I.replaceAllUsesWith(Simpler);
        if (isInstructionTriviallyDead(&I) ||
            (isCallTo(I, LeaveIf) && I.getOperand(0) == ConstantInt::getFalse(F.getContext())))
          I.eraseFromParent();
      }
    for (BasicBlock &Block : F)
      Changed |= ConstantFoldTerminator(&Block);
    if (markersIn(F, More).empty() ||
        !isPotentiallyReachable(Header, markersIn(F, More).front()->getParent()))
      throw Obstacle(Reason::NotCounted);
    Changed |= EliminateUnreachableBlocks(F);
  }
  for (BasicBlock &Block : make_early_inc_range(F))
    MergeBlockIntoPredecessor(&Block);
}

/// The code generator would fold what only the copy shows to be constant, in the default mode.
static void fenceConstants(Function &F) {
  for (Instruction &I : instructions(F)) {
    if (!isa<UnaryOperator, BinaryOperator, CastInst, IntrinsicInst>(I) || !involvesFloats(I) ||
        !all_of(drop_end(I.operands(), I.getNumOperands() - std::min(I.getNumOperands(), 2U)),
                IsaPred<Constant>))
      continue;
    Value *First = I.getOperand(0);
    IRBuilder<> Builder(&I);
    if (First->getType()->isFPOrFPVectorTy()) {
      I.setOperand(0, Builder.CreateArithmeticFence(First, First->getType()));
    } else if (isa<CastInst>(I)) {
      // It looks at one basic block at a time.
      IRBuilder<> AtEntry(&F.getEntryBlock().front());
      Value *Cell = AtEntry.CreateAlloca(First->getType());
      AtEntry.CreateStore(First, Cell);
      I.setOperand(0, Builder.CreateLoad(First->getType(), Cell));
    }
  }
}

static bool isOwnOrConstant(const Value *Pointer) {
  const Value *Object = getUnderlyingObject(Pointer, 0);
  const auto *Global = dyn_cast<GlobalVariable>(Object);
  return isa<AllocaInst>(Object) || (Global && Global->isConstant());
}

static Type *pieceOf(LLVMContext &Context, uint64_t Bytes) {
  Type *Word = Type::getIntNTy(Context, 8 * std::min<uint64_t>(Bytes, 8));
  return Bytes > 8 ? FixedVectorType::get(Word, Bytes / 8) : Word;
}

static Value *readPiece(IRBuilder<> &Builder, MemIntrinsic &Block, Value *Offset, uint64_t Bytes) {
  Type *Piece = pieceOf(Block.getContext(), Bytes);
  if (auto *Fill = dyn_cast<MemSetInst>(&Block))
    return Builder.CreateBitCast(Builder.CreateVectorSplat(Bytes, Fill->getValue()), Piece);
  return Builder.CreateAlignedLoad(
      Piece, Builder.CreatePtrAdd(cast<MemTransferInst>(Block).getRawSource(), Offset), Align(1));
}

static void writePiece(IRBuilder<> &Builder, MemIntrinsic &Block, Value *Offset, Value *Piece) {
  Builder.CreateAlignedStore(Piece, Builder.CreatePtrAdd(Block.getRawDest(), Offset), Align(1));
}

constexpr uint64_t WidestPiece = 16, LongestUnrolled = 256;

/// All loads come first, which is right for `memmove` too.
static void unroll(MemIntrinsic &Block, uint64_t Length) {
  IRBuilder<> Builder(&Block);
  SmallVector<std::pair<Value *, Value *>> Pieces;
  for (uint64_t Offset = 0, Bytes = 0; Offset < Length; Offset += Bytes) {
    Bytes = std::min(bit_floor(Length - Offset), WidestPiece);
    Value *At = Builder.getInt64(Offset);
    Pieces.emplace_back(At, readPiece(Builder, Block, At, Bytes));
  }
  for (auto [At, Piece] : Pieces)
    writePiece(Builder, Block, At, Piece);
}

static void addLoop(MemIntrinsic &Block, Value *Start, Value *Count, uint64_t Bytes,
                    int Direction = 1) {
  IRBuilder<> Builder(&Block);
  Instruction *Guarded =
      SplitBlockAndInsertIfThen(Builder.CreateIsNotNull(Count), &Block, /*Unreachable=*/false);
  auto [Inside, Index] = SplitBlockAndInsertSimpleForLoop(Count, Guarded->getIterator());
  Builder.SetInsertPoint(Inside);
  Value *Offset =
      Builder.CreateAdd(Start, Builder.CreateMul(Index, Builder.getInt64(Bytes * Direction)));
  writePiece(Builder, Block, Offset, readPiece(Builder, Block, Offset, Bytes));
}

/// The two sides of a copy may belong to different stages.
static void expand(MemIntrinsic &Block, bool MayOverlap) {
  auto *Copy = dyn_cast<MemTransferInst>(&Block);
  if (isOwnOrConstant(Block.getRawDest()) && (!Copy || isOwnOrConstant(Copy->getRawSource())))
    return;
  IRBuilder<> Builder(&Block);
  Value *Length = Builder.CreateZExtOrTrunc(Block.getLength(), Builder.getInt64Ty());
  if (auto *Known = dyn_cast<ConstantInt>(Length);
      Known && Known->getValue().ule(LongestUnrolled)) {
    unroll(Block, Known->getZExtValue());
  } else {
    if (isa<MemMoveInst>(Block)) {
      Value *Overlaps = Builder.CreateICmpULT(
          Builder.CreatePtrDiff(Builder.getInt8Ty(), Copy->getRawDest(), Copy->getRawSource()),
          Length);
      if (MayOverlap) {
        Value *Backwards = Builder.CreateSelect(Overlaps, Length, Builder.getInt64(0));
        Length = Builder.CreateSub(Length, Backwards);
        addLoop(Block, Builder.CreateSub(Backwards, Builder.getInt64(1)), Backwards, 1, -1);
        Builder.SetInsertPoint(&Block);
      } else {
        leaveIf(Builder, Overlaps);
      }
    }
    Value *Pieces = Builder.CreateLShr(Length, Log2_64(WidestPiece));
    Value *Rest = Builder.CreateAnd(Length, WidestPiece - 1);
    Value *RestStart = Builder.CreateSub(Length, Rest);
    addLoop(Block, Builder.getInt64(0), Pieces, WidestPiece);
    addLoop(Block, RestStart, Rest, 1);
  }
  Block.eraseFromParent();
}

static void expandStrlen(Instruction &Call) {
  BasicBlock *Before = Call.getParent(), *Scan = SplitBlock(Before, &Call);
  BasicBlock *After = SplitBlock(Scan, &Call);
  Scan->getTerminator()->eraseFromParent();
  IRBuilder<> Builder(Scan);
  PHINode *Length = Builder.CreatePHI(Call.getType(), 2);
  Value *Byte =
      Builder.CreateLoad(Builder.getInt8Ty(), Builder.CreatePtrAdd(Call.getOperand(0), Length));
  Length->addIncoming(Builder.getInt64(0), Before);
  Length->addIncoming(Builder.CreateAdd(Length, Builder.getInt64(1)), Scan);
  Builder.CreateCondBr(Builder.CreateIsNull(Byte), After, Scan);
  Call.replaceAllUsesWith(Length);
  Call.eraseFromParent();
}

static bool usesOnlySign(const Value &Order, SmallPtrSetImpl<const Value *> &Seen) {
  using namespace PatternMatch;
  return !Seen.insert(&Order).second || all_of(Order.users(), [&](const User *U) {
    return isa<PHINode, SelectInst>(U)
               ? usesOnlySign(*U, Seen)
               : match(U, m_ICmp(m_Value(), m_Zero())) ||
                     match(U, m_SpecificICmp(CmpInst::ICMP_SGT, m_Value(), m_AllOnes())) ||
                     match(U, m_SpecificICmp(CmpInst::ICMP_SLT, m_Value(), m_One()));
  });
}

static void vetSigns(Function &F) {
  for (CallInst *Marker : markersIn(F, Sign)) {
    if (SmallPtrSet<const Value *, 8> Seen;
        isa<Constant>(Marker->getOperand(1)) && !usesOnlySign(*Marker, Seen))
      throw Obstacle(Reason::ConstantFolding);
    Marker->replaceAllUsesWith(Marker->getOperand(0));
    Marker->eraseFromParent();
  }
}

static void vet(Function &F) {
  uint64_t Frame = 0;
  for (Instruction &I : instructions(F)) {
    if (auto *Local = dyn_cast<AllocaInst>(&I))
      Frame += Local->getAllocationSize(F.getDataLayout()).value_or(TypeSize::getZero());
    // The code generator fuses such a sum with a product only if both are in one stage, and
    // approximates where it sees a constant.
    if (isa<FPMathOperator>(I) && !I.hasAllowReassoc() &&
        (I.hasAllowContract() || I.hasAllowReciprocal() || I.hasApproxFunc()))
      throw Obstacle(Reason::ConstantFolding);
    if (auto *Call = dyn_cast<CallBase>(&I);
        Call && Call->hasFnAttr(VariableExponent) && isa<Constant>(Call->getArgOperand(1)))
      throw Obstacle(Reason::ConstantFolding);
  }
  if (Frame > LargestFrame)
    throw Obstacle(Reason::LargeFrame);
}

/// A later stage then learns from one value how an inner loop ended, and need not repeat its trips.
static void unifyExits(Function &F) {
  bool HasSeveral = false;
  LoopInfo Loops{DominatorTree(F)};
  for (const Loop *L : Loops.getLoopsInPreorder()) {
    SmallVector<BasicBlock *> Exiting;
    L->getExitingBlocks(Exiting);
    HasSeveral |= Exiting.size() > 1;
    if (!all_of(Exiting, [](BasicBlock *Block) { return isa<BranchInst>(Block->getTerminator()); }))
      return;
  }
  if (!HasSeveral)
    return;
  run(UnifyLoopExitsPass(), F);
  // Its phis also merge values from before the loop with poison, and would seem to need the loop.
  DominatorTree Dominators(F);
  const BasicBlock *Header = F.getEntryBlock().getSingleSuccessor();
  for (BasicBlock &Block : F)
    for (PHINode &Merge : make_early_inc_range(Block.phis()))
      if (Value *Same = simplifyInstruction(&Merge, {F.getDataLayout(), nullptr, &Dominators});
          Same && &Block != Header && any_of(Merge.incoming_values(), IsaPred<PoisonValue>)) {
        Merge.replaceAllUsesWith(Same);
        Merge.eraseFromParent();
      }
}

static void expandStrlens(Function &F) {
  for (Instruction *Call :
       to_vector(make_pointer_range(make_filter_range(instructions(F), measuresString))))
    expandStrlen(*Call);
}

static bool isReducible(const Function &F, const LoopInfo &Loops) {
  ReversePostOrderTraversal<const Function *> Order(&F);
  return !containsIrreducibleCFG<const BasicBlock *>(Order, Loops);
}

/// A counter that is also kept in memory is carried twice. Where the two agree, one is enough.
static void mergeTwins(Iteration &Copy) {
  BasicBlock *Latch = markersIn(Copy.code(), More).front()->getParent();
  SmallDenseMap<Value *, PHINode *> ByNext;
  for (const Input &Each : Copy.Inputs) {
    if (!Each.Carried || !Each.Carried->getType()->isIntOrPtrTy())
      continue;
    auto [Twin, IsNew] =
        ByNext.try_emplace(Each.Carried->getIncomingValueForBlock(Latch), Each.Carried);
    if (IsNew || isa<Constant>(Twin->first))
      continue;
    Each.Carried->replaceAllUsesWith(Twin->second);
    IRBuilder<> Builder(&*Each.Carried->getParent()->getFirstInsertionPt());
    leaveIf(Builder, Builder.CreateICmpNE(Each.Carried, Twin->second));
  }
}

void normaliseSubroutine(Function &F) {
  run(ScalarizeMaskedMemIntrinPass(), F);
  promoteVariables(F);
  vetSigns(F);
  expandStrlens(F);
  // Each variable stays in the entry block, whatever is put behind it.
  for (BasicBlock &Block : make_early_inc_range(F))
    if (Block.getSinglePredecessor() != &F.getEntryBlock())
      MergeBlockIntoPredecessor(&Block);
  fenceConstants(F);
  vet(F);
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  if (!isReducible(F, Loops))
    throw Obstacle(Reason::AnalysisLimit);
  for (Loop *L : Loops.getLoopsInPreorder())
    if (!L->getLoopPreheader())
      InsertPreheaderForLoop(L, &Dominators, &Loops, nullptr, /*PreserveLCSSA=*/false);
}

void simplify(Iteration &Copy) {
  Function &F = Copy.code();
  run(ScalarizeMaskedMemIntrinPass(), F);
  foldIntegers(F);
  promoteVariables(F);
  if (leaveSharedGrowth(Copy)) {
    foldIntegers(F);
    storeUnconditionally(F);
    foldIntegers(F);
    promoteVariables(F);
  }
  if (!markersIn(F, Holds).empty())
    mergeTwins(Copy);
  foldIntegers(F);
  leaveAtRareUpdates(Copy);
  vetSigns(F);
}

/// Each with whether its two sides seem to lie in one object. A copy into the arena stays whole,
/// unless its source may need a window.
static SmallVector<std::pair<MemIntrinsic *, bool>> blocksToExpand(const Iteration &Copy) {
  Provenance Pointers(Copy);
  Objects Names(Copy);
  SmallDenseSet<unsigned> Written;
  SmallVector<MemIntrinsic *> Blocks;
  for (Instruction &I : instructions(Copy.code())) {
    for (const Reach &Each : reachOf(Copy, I))
      if (Each.Writes && !Pointers.mayBeInArena(Each.Pointer))
        Written.insert(Names.placeOf(Each.Pointer).Object);
    if (auto *Block = dyn_cast<MemIntrinsic>(&I))
      Blocks.push_back(Block);
  }
  SmallVector<std::pair<MemIntrinsic *, bool>> Chosen;
  for (MemIntrinsic *Block : Blocks) {
    Value *From = isa<MemTransferInst>(Block) ? Block->getArgOperand(1) : nullptr;
    bool IsShared = From && !Pointers.mayBeInArena(From) && !isOwnOrConstant(From);
    if (!Pointers.mayBeInArena(Block->getRawDest()) ||
        (IsShared && Written.contains(Names.placeOf(From).Object)))
      Chosen.emplace_back(Block, IsShared && Names.placeOf(From).Object ==
                                                 Names.placeOf(Block->getRawDest()).Object);
  }
  return Chosen;
}

void normalise(Iteration &Copy) {
  Function &F = Copy.code();
  expandStrlens(F);
  auto Blocks = blocksToExpand(Copy);
  for (auto [Block, MayOverlap] : Blocks)
    expand(*Block, MayOverlap);
  if (admitStreams(Copy) || !Blocks.empty())
    foldIntegers(F);
  fenceConstants(F);
  vet(F);
  unifyExits(F);

  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  if (Loops.getTopLevelLoops().size() != 1 || !isReducible(F, Loops))
    throw Obstacle(Reason::AnalysisLimit);
  for (Loop *L : Loops.getLoopsInPreorder()) {
    if (L->hasNoExitBlocks())
      throw Obstacle(Reason::NotCounted);
    if (!L->getLoopPreheader())
      InsertPreheaderForLoop(L, &Dominators, &Loops, nullptr, /*PreserveLCSSA=*/false);
    formDedicatedExitBlocks(L, &Dominators, &Loops, nullptr, /*PreserveLCSSA=*/false);
  }
  formLCSSARecursively(**Loops.begin(), Dominators, &Loops, nullptr);
}

} // namespace pcc::ordered
