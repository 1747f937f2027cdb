#include "Legality/TripBounds.h"
#include "Legality/Legality.h"

#include "llvm/Analysis/LazyValueInfo.h"
#include "llvm/Analysis/MemoryBuiltins.h"
#include "llvm/Analysis/MustExecute.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/IPO/SCCP.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"

using namespace llvm;
using namespace pcc;

static constexpr double Unlimited = TripBounds::Unlimited;

static std::optional<TripBounds::Place> placeOf(const Loop &L) {
  const DILocation *Start = startOf(L);
  if (!Start)
    return std::nullopt;
  return TripBounds::Place{Start->getSubprogramLinkageName(), Start->getLine(), Start->getColumn()};
}

/// The length of a subscripted array by its type. Programs run past the end of a struct's last
/// array, of one with a single element, and through a whole matrix from `a[0]`, so only other
/// fields and varying rows have one.
static double declaredLength(const GetElementPtrInst &Element) {
  const auto *Array = dyn_cast<ArrayType>(Element.getSourceElementType());
  const auto *Part = dyn_cast<GetElementPtrInst>(Element.getPointerOperand());
  if (!Array || Array->getNumElements() < 2 || Element.getNumIndices() != 2 || !Part)
    return Unlimited;
  const auto *Index = dyn_cast<ConstantInt>(Part->getOperand(Part->getNumIndices()));
  const auto *Record = dyn_cast<StructType>(Part->getSourceElementType());
  auto MayBePadding = [](const Type *Field) {
    return (Field->isArrayTy() ? Field->getArrayElementType() : Field)->isIntegerTy(8);
  };
  bool IsWhole =
      !Index || (Record && Part->getNumIndices() == 2 &&
                 !all_of(Record->elements().drop_front(Index->getZExtValue() + 1), MayBePadding));
  return IsWhole ? double(Array->getNumElements()) : Unlimited;
}

/// How many elements a subscript can reach.
static double reachableElements(const GetElementPtrInst &Element) {
  const DataLayout &Layout = Element.getDataLayout();
  double Size = double(Layout.getTypeAllocSize(Element.getResultElementType()));
  uint64_t Bytes;
  if (!getObjectSize(getUnderlyingObject(&Element), Bytes, Layout, nullptr) || !Bytes)
    return declaredLength(Element);
  return std::min(declaredLength(Element), double(Bytes) / Size);
}

namespace {

/// Clamps each unknown of an expression to the range that masks and dominating tests give it.
struct RangeClamper : SCEVRewriteVisitor<RangeClamper> {
  LazyValueInfo &Ranges;
  Instruction *At;

  const SCEV *visitUnknown(const SCEVUnknown *Unknown) {
    if (!Unknown->getType()->isIntegerTy())
      return Unknown;
    ConstantRange Range = Ranges.getConstantRange(Unknown->getValue(), At, /*UndefAllowed=*/true);
    return SE.getSMaxExpr(SE.getSMinExpr(Unknown, SE.getConstant(Range.getSignedMax())),
                          SE.getConstant(Range.getSignedMin()));
  }
};

/// Answers for a module in SSA form, in which constants have reached the callees.
class Counter {
public:
  explicit Counter(FunctionAnalysisManager &Analyses) : Analyses(Analyses) {}

  Loop *around(BasicBlock *Block) { return get<LoopAnalysis>(Block).getLoopFor(Block); }

  double trips(const Loop &L) {
    auto [Known, IsNew] = Trips.try_emplace(&L);
    if (IsNew)
      Known->second =
          isCrowded(L.getHeader()) ? Unlimited : std::min(tripsByCondition(L), tripsByArrays(L, L));
    return Known->second;
  }

  /// How often the program can come to a block that lies in `Outer`.
  double entries(Function &F, const Loop *Outer) {
    double Count = calls(F);
    if (Count && hasHiddenCycles(F))
      return Unlimited;
    for (; Outer && Count; Outer = Outer->getParentLoop())
      Count *= trips(*Outer) + 1; // its condition runs once more than its body
    return Count;
  }

  /// Returns false if F can be reached other than from a loop that has several iterations.
  bool addCallers(Function &F, SmallVectorImpl<TripBounds::Callers> &Ways,
                  const DenseMap<const BasicBlock *, TripBounds::Place> &Places,
                  SmallPtrSetImpl<Function *> &Seen) {
    if (!Seen.insert(&F).second)
      return true;
    constexpr size_t MostCallers = 64; // or each link of a chain would walk all of it
    return Seen.size() <= MostCallers && hasKnownCallers(F) && all_of(F.users(), [&](User *U) {
             BasicBlock *Block = cast<Instruction>(U)->getParent();
             auto &Evolution = get<ScalarEvolutionAnalysis>(Block);
             TripBounds::Callers Long;
             for (const Loop *L = around(Block); L && !isCrowded(Block); L = L->getParentLoop())
               if (const SCEV *Count = Evolution.getBackedgeTakenCount(L);
                   !isa<SCEVCouldNotCompute>(Count) && Evolution.getUnsignedRangeMin(Count).ugt(1))
                 Long.push_back(Places.lookup(L->getHeader()));
             if (Long.empty())
               return addCallers(*Block->getParent(), Ways, Places, Seen);
             Ways.push_back(Long);
             return true;
           });
  }

private:
  template <typename Analysis> Analysis::Result &get(BasicBlock *Block) {
    return Analyses.getResult<Analysis>(*Block->getParent());
  }

  /// To count a loop, ScalarEvolution combines the exit tests of all before it, in cubic time.
  bool isCrowded(BasicBlock *Block) {
    constexpr size_t MostLoops = 128;
    auto [Known, IsNew] = LoopCounts.try_emplace(Block->getParent());
    if (IsNew)
      Known->second = get<LoopAnalysis>(Block).getLoopsInPreorder().size();
    return Known->second > MostLoops;
  }

  /// LoopInfo knows neither a cycle with two entries, nor one that `longjmp` closes.
  bool hasHiddenCycles(Function &F) {
    auto [Known, IsNew] = HiddenCycles.try_emplace(&F);
    if (IsNew)
      Known->second = F.callsFunctionThatReturnsTwice() ||
                      mayContainIrreducibleControl(F, &Analyses.getResult<LoopAnalysis>(F));
    return Known->second;
  }

  static bool hasKnownCallers(const Function &F) {
    return F.hasLocalLinkage() && all_of(F.uses(), [](const Use &U) {
             const auto *Call = dyn_cast<CallBase>(U.getUser());
             return Call && Call->isCallee(&U);
           });
  }

  double calls(Function &F) {
    if (F.getName() == "main" && F.use_empty())
      return 1;
    // A recursive call finds this first answer.
    if (auto [Known, IsNew] = Calls.try_emplace(&F, Unlimited); !IsNew || !hasKnownCallers(F))
      return Known->second;
    double Count = 0;
    for (User *Call : F.users()) {
      BasicBlock *Block = cast<Instruction>(Call)->getParent();
      Count += entries(*Block->getParent(), around(Block));
    }
    return Calls[&F] = Count;
  }

  double tripsByCondition(const Loop &L) {
    auto &Evolution = get<ScalarEvolutionAnalysis>(L.getHeader());
    auto Greatest = [&](const SCEV *Count) {
      return isa<SCEVCouldNotCompute>(Count) ? Unlimited
                                             : Evolution.getUnsignedRangeMax(Count).roundToDouble();
    };
    double Most = Greatest(Evolution.getConstantMaxBackedgeTakenCount(&L));
    if (BasicBlock *Before = L.getLoopPredecessor()) {
      RangeClamper Clamp{{Evolution}, get<LazyValueAnalysis>(Before), Before->getTerminator()};
      Most = std::min(Most, Greatest(Clamp.visit(Evolution.getSymbolicMaxBackedgeTakenCount(&L))));
    }
    return Most;
  }

  /// By the subscripts that every iteration of `Part`, a loop in `L` or itself, computes.
  double tripsByArrays(const Loop &L, const Loop &Part) {
    using namespace PatternMatch;
    double Most = Unlimited;
    BasicBlock *Latch = Part.getLoopLatch();
    if (!Latch)
      return Most;
    auto &Evolution = get<ScalarEvolutionAnalysis>(Latch);
    for (DomTreeNode *Node = get<DominatorTreeAnalysis>(Latch)[Latch];
         Part.contains(Node->getBlock()); Node = Node->getIDom()) {
      const Loop *Inner = around(Node->getBlock());
      // An inner loop whose count varies may run in the first iterations only.
      if (Inner->getParentLoop() == &Part && Inner->getHeader() == Node->getBlock() &&
          Evolution.isLoopInvariant(fixedCountOrZero(*Inner, Evolution), &L))
        Most = std::min(Most, tripsByArrays(L, *Inner));
      for (Instruction &I : *Node->getBlock())
        if (auto *Element = dyn_cast<GetElementPtrInst>(&I)) {
          Value *Index = Element->getOperand(Element->getNumIndices()), *Narrow;
          // A counter of fewer than 32 bits may well wrap around.
          if (match(Index, m_ZExtOrSExt(m_Value(Narrow))) && Narrow->getType()->isIntegerTy(32))
            Index = Narrow;
          const auto *Walk = dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(Index));
          if (Walk && Walk->getLoop() == &L && isa<SCEVConstant>(Walk->getOperand(1)))
            Most = std::min(Most, reachableElements(*Element));
        }
    }
    return Most;
  }

  static const SCEV *fixedCountOrZero(const Loop &L, ScalarEvolution &Evolution) {
    const SCEV *Count = Evolution.getSymbolicMaxBackedgeTakenCount(&L);
    return isa<SCEVCouldNotCompute>(Count) ? Evolution.getConstant(APInt(1, 0)) : Count;
  }

  FunctionAnalysisManager &Analyses;
  DenseMap<const Loop *, double> Trips;
  DenseMap<const Function *, double> Calls;
  DenseMap<const Function *, size_t> LoopCounts;
  DenseMap<const Function *, bool> HiddenCycles;
};

} // namespace

/// The functions that hold a loop, and all that can call a static function or write a static
/// variable. In C++ that leaves out most of the module.
static SmallPtrSet<const GlobalValue *, 32> functionsThatMatter(const Module &M) {
  SmallPtrSet<const GlobalValue *, 32> Kept;
  SmallSetVector<const Value *, 32> Local;
  for (const GlobalValue &Global : M.global_values())
    if (Global.hasInternalLinkage())
      Local.insert(&Global);
  for (size_t Next = 0; Next < Local.size(); ++Next)
    for (const User *U : Local[Next]->users())
      if (const auto *I = dyn_cast<Instruction>(U))
        Kept.insert(I->getFunction());
      else if (isa<ConstantExpr, ConstantAggregate>(U))
        Local.insert(U);
  for (const Function &F : M)
    if (F.hasLocalLinkage() || any_of(F, [](const BasicBlock &Block) {
          return Block.getTerminator()->hasMetadata(LLVMContext::MD_loop);
        }))
      Kept.insert(&F);
  return Kept;
}

void TripBounds::analyse() {
  auto Kept = functionsThatMatter(Original);
  ValueToValueMapTy Copies;
  // Mapped to themselves, the descriptions are not copied, which would take most of the time.
  for (const Function &F : Original)
    if (DISubprogram *Description = F.getSubprogram())
      Copies.MD()[Description].reset(Description);
  for (DICompileUnit *Unit : Original.debug_compile_units())
    Copies.MD()[Unit].reset(Unit);
  std::unique_ptr<Module> Copy = CloneModule(Original, Copies, [&](const GlobalValue *Global) {
    return !isa<Function>(Global) || Kept.contains(Global);
  });

  LoopAnalysisManager LAM;
  FunctionAnalysisManager FAM;
  CGSCCAnalysisManager CGAM;
  ModuleAnalysisManager MAM;
  PassBuilder Builder;
  Builder.registerModuleAnalyses(MAM);
  Builder.registerFunctionAnalyses(FAM);
  Builder.crossRegisterProxies(LAM, FAM, CGAM, MAM);

  SmallVector<std::pair<Place, WeakVH>> Headers;
  DenseMap<const BasicBlock *, Place> Places;
  for (Function &F : *Copy) {
    if (F.isDeclaration())
      continue;
    for (Instruction &I : instructions(F))
      I.dropDbgRecords();
    FAM.invalidate(F, SROAPass(SROAOptions::PreserveCFG).run(F, FAM));
    for (Loop *L : FAM.getResult<LoopAnalysis>(F).getLoopsInPreorder())
      if (std::optional<Place> At = placeOf(*L)) {
        Headers.emplace_back(*At, L->getHeader());
        Places[L->getHeader()] = *At;
      }
  }
  for (GlobalVariable &Global : Copy->globals())
    if (GlobalStatus Uses; Global.hasLocalLinkage() &&
                           !GlobalStatus::analyzeGlobal(&Global, Uses) &&
                           Uses.StoredType <= GlobalStatus::InitializerStored)
      Global.setConstant(true);
  IPSCCPPass(IPSCCPOptions(/*AllowFuncSpec=*/false)).run(*Copy, MAM);
  FAM.clear();

  Counter Count(FAM);
  for (auto &[At, Header] : Headers) {
    // Constants may have shown that the loop is never reached, or never repeats.
    Bound Found{0, 0};
    auto *Block = cast_or_null<BasicBlock>(Header);
    if (const Loop *L = Block ? Count.around(Block) : nullptr; L && L->getHeader() == Block) {
      Found = {Count.trips(*L), Count.entries(*Block->getParent(), L->getParentLoop())};
      if (SmallPtrSet<Function *, 8> Seen;
          !Count.addCallers(*Block->getParent(), Found.CalledFrom, Places, Seen))
        Found.CalledFrom.clear();
    }
    // One macro may hold several loops, and then nothing tells them apart.
    if (auto [Earlier, IsNew] = Bounds.try_emplace(At, Found); !IsNew)
      Earlier->second = {};
  }
}

TripBounds::Bound TripBounds::of(const Loop &L) {
  if (Bounds.empty())
    analyse();
  std::optional<Place> At = placeOf(L);
  return At ? Bounds.lookup(*At) : Bound();
}
