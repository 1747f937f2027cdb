// Turns what is known of the objects that a region touches into alias scopes on its accesses.
#include "Lowering/Lowering.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace pcc;

namespace {

/// Names an object by the way to it: from a parameter, a global or a thread's copy of an array,
/// load a pointer at each offset.
using Root = std::pair<Value *, SmallVector<int64_t, 2>>;

/// The loads and stores of a function, by the objects that they touch.
class Objects {
public:
  explicit Objects(Function &F);

  /// Marks the accesses of each pair of objects that `AreApart`. False if the optimiser knew it.
  bool separate(function_ref<bool(const Root &, const Root &)> AreApart, AAResults &AA) const;

  /// Accesses that may go to some object without a root.
  SmallVector<Instruction *> Unknown;

private:
  struct Object {
    Root Way;
    bool IsWritten = false;
    /// One access for each combination of opcode and metadata.
    SmallVector<Instruction *, 2> Samples = {};
  };

  void add(Instruction &Access, Value *Pointer);
  void annotate(ArrayRef<BitVector> Apart) const;
  static bool mayConflict(const Object &A, const Object &B, AAResults &AA);

  std::vector<Object> All;
  std::map<Root, unsigned> Numbers;
  SmallVector<std::pair<Instruction *, SmallVector<unsigned, 1>>> Accesses;
};

} // namespace

static bool isPrivateCopy(const Value &Object) { return isCallTo(Object, "__pcc_buffer"); }

static std::optional<Root> rootOf(Value *Object) {
  if (isa<Argument, GlobalVariable>(Object) || isPrivateCopy(*Object))
    return Root{Object, {}};
  auto *Load = dyn_cast<LoadInst>(Object);
  if (!Load || !Load->isSimple())
    return std::nullopt;
  auto [Holder, Offset] = splitOffset(Load->getPointerOperand(), Load->getDataLayout());
  std::optional<Root> Way = rootOf(Holder);
  if (Way)
    Way->second.push_back(Offset);
  return Way;
}

static SmallVector<const Value *> objectsOf(const Value *Pointer) {
  SmallVector<const Value *> Found;
  getUnderlyingObjects(Pointer, Found, nullptr, /*MaxLookup=*/0);
  return Found;
}

Objects::Objects(Function &F) {
  // Unreachable code may define a pointer by itself.
  for (BasicBlock *Block : ReversePostOrderTraversal(&F))
    for (Instruction &I : *Block)
      if (Value *Pointer = getLoadStorePointerOperand(&I); Pointer && !I.isAtomic())
        add(I, Pointer);
}

void Objects::add(Instruction &Access, Value *Pointer) {
  SmallVector<unsigned, 1> Touched;
  for (const Value *Found : objectsOf(Pointer)) {
    std::optional<Root> Way = rootOf(const_cast<Value *>(Found));
    if (!Way || !Way->second.empty())
      Unknown.push_back(&Access);
    if (!Way)
      return;
    auto [Entry, IsNew] = Numbers.try_emplace(*Way, All.size());
    if (IsNew)
      All.push_back({*Way});
    Touched.push_back(Entry->second);
  }
  for (unsigned Number : Touched) {
    Object &Each = All[Number];
    Each.IsWritten |= isa<StoreInst>(Access);
    if (none_of(Each.Samples, [&](Instruction *Sample) {
          return Sample->getOpcode() == Access.getOpcode() &&
                 Sample->getAAMetadata() == Access.getAAMetadata();
        }))
      Each.Samples.push_back(&Access);
  }
  Accesses.emplace_back(&Access, std::move(Touched));
}

bool Objects::mayConflict(const Object &A, const Object &B, AAResults &AA) {
  auto Anywhere = [](Instruction *I) {
    return MemoryLocation::getBeforeOrAfter(getLoadStorePointerOperand(I), I->getAAMetadata());
  };
  return any_of(A.Samples, [&](Instruction *X) {
    return any_of(B.Samples, [&](Instruction *Y) {
      return (isa<StoreInst>(X) || isa<StoreInst>(Y)) && !AA.isNoAlias(Anywhere(X), Anywhere(Y));
    });
  });
}

bool Objects::separate(function_ref<bool(const Root &, const Root &)> AreApart,
                       AAResults &AA) const {
  std::vector<BitVector> Apart(All.size(), BitVector(All.size()));
  bool IsNews = false;
  for (auto [First, A] : enumerate(All))
    for (auto [Second, B] : enumerate(ArrayRef(All).take_front(First)))
      if ((A.IsWritten || B.IsWritten) && AreApart(A.Way, B.Way)) {
        Apart[First].set(Second);
        Apart[Second].set(First);
        IsNews = IsNews || mayConflict(A, B, AA);
      }
  if (IsNews)
    annotate(Apart);
  return IsNews;
}

void Objects::annotate(ArrayRef<BitVector> Apart) const {
  LLVMContext &Context = Accesses.front().first->getContext();
  MDBuilder Builder(Context);
  MDNode *Domain = Builder.createAnonymousAliasScopeDomain();
  SmallVector<Metadata *> Scopes;
  for (const BitVector &Others : Apart)
    Scopes.push_back(Others.any() ? Builder.createAnonymousAliasScope(Domain) : nullptr);
  for (const auto &[Access, Touched] : Accesses) {
    BitVector Others(All.size(), true);
    for (unsigned Number : Touched)
      Others &= Apart[Number];
    if (Touched.empty() || Others.none())
      continue;
    auto Add = [&](unsigned Kind, auto Members) {
      auto List = map_to_vector(Members, [&](unsigned Number) { return Scopes[Number]; });
      Access->setMetadata(
          Kind, MDNode::concatenate(Access->getMetadata(Kind), MDNode::get(Context, List)));
    };
    Add(LLVMContext::MD_alias_scope, Touched);
    Add(LLVMContext::MD_noalias, Others.set_bits());
  }
}

/// Whether the region can reach the object that the fork passes in no other way.
static bool isOnlyWayIn(CallBase &Fork, Argument &Parameter, FunctionAnalysisManager &FAM) {
  Function &Owner = *Fork.getFunction();
  Value *Passed = passedFor(Fork, Parameter);
  auto IsOutOfReach = [&](const Value *Object) {
    return isIdentifiedFunctionLocal(Object) &&
           capturesNothing(PointerMayBeCapturedBefore(Object, /*ReturnCaptures=*/false, &Fork,
                                                      &FAM.getResult<DominatorTreeAnalysis>(Owner),
                                                      /*IncludeI=*/true,
                                                      CaptureComponents::Provenance));
  };
  auto IsElsewhere = [&](Argument &Other) {
    return &Other == &Parameter || !Other.getType()->isPointerTy() || Other.use_empty() ||
           FAM.getResult<AAManager>(Owner).isNoAlias(Passed, passedFor(Fork, Other));
  };
  return all_of(objectsOf(Passed), IsOutOfReach) &&
         all_of(drop_begin(Parameter.getParent()->args(), FirstCaptureParameter), IsElsewhere);
}

bool pcc::carryAliasFacts(CallBase &Fork, bool AfterInlining, FunctionAnalysisManager &FAM) {
  auto &Region = *cast<Function>(Fork.getArgOperand(RegionOperand));
  Objects Touched(Region);
  auto AreApart = [&](const Root &A, const Root &B) {
    Value *First = valueAtFork(Fork, *A.first), *Second = valueAtFork(Fork, *B.first);
    return First && Second && A.second.empty() && B.second.empty() &&
           FAM.getResult<AAManager>(*Fork.getFunction()).isNoAlias(First, Second);
  };
  bool IsNews = Touched.separate(AreApart, FAM.getResult<AAManager>(Region));

  // Only `noalias` also keeps an object from calls and from pointers of unknown origin. It would
  // let accesses pass a pipeline's wait, or a lock, which is plain to see only once it is inlined.
  auto Synchronises = [](Instruction &I) {
    return I.isAtomic() || isCallTo(I, "__pcc_grant_columns");
  };
  if (!AfterInlining || any_of(instructions(Region), Synchronises))
    return IsNews;
  const LoopInfo &Loops = FAM.getResult<LoopAnalysis>(Region);
  // The outermost loop is the one over blocks.
  bool Matters = any_of(Touched.Unknown,
                        [&](Instruction *I) { return Loops.getLoopDepth(I->getParent()) > 1; });
  for (Argument &Parameter : drop_begin(Region.args(), FirstCaptureParameter))
    if (Parameter.getType()->isPointerTy() && !Parameter.hasNoAliasAttr() &&
        !Parameter.use_empty() && isOnlyWayIn(Fork, Parameter, FAM)) {
      Parameter.addAttr(Attribute::NoAlias);
      IsNews |= Matters;
    }
  return IsNews;
}

static constexpr StringLiteral HiddenStatic = "pcc.static";

void pcc::hideStatic(CallBase &Marker) {
  auto *Global = dyn_cast<GlobalVariable>(Marker.getArgOperand(0));
  if (!Global || !Global->hasLocalLinkage())
    return;
  LLVMContext &Context = Marker.getContext();
  Marker.setMetadata(HiddenStatic, MDNode::get(Context, MDString::get(Context, Global->getName())));
  Marker.setArgOperand(0, Constant::getNullValue(Global->getType()));
}

static std::optional<Root> rootOfMarker(CallBase &Marker) {
  Value *Pointer = Marker.getArgOperand(0);
  if (MDNode *Name = Marker.getMetadata(HiddenStatic))
    Pointer = Marker.getModule()->getNamedGlobal(cast<MDString>(Name->getOperand(0))->getString());
  // The optimiser may have done away with the variable.
  if (!Pointer || isa<ConstantPointerNull>(Pointer))
    return std::nullopt;
  auto [Start, Offset] = splitOffset(Pointer, Marker.getDataLayout());
  if (Marker.arg_size() == 1)
    return rootOf(getUnderlyingObject(Start, /*MaxLookup=*/0));
  std::optional<Root> Way = rootOf(Start);
  for (Value *Operand : drop_begin(Marker.args())) {
    auto *Step = dyn_cast<ConstantInt>(Operand);
    if (!Way || !Step)
      return std::nullopt;
    Way->second.push_back(Step->getSExtValue() + std::exchange(Offset, 0));
  }
  return Way;
}

/// Where a pointer is found equal to a global, the optimiser may use either for the other.
static bool comparesWithGlobal(const Instruction &I) {
  const auto *Test = dyn_cast<ICmpInst>(&I);
  return Test && Test->isEquality() && any_of(Test->operands(), [](const Value *Operand) {
           return Operand->getType()->isPointerTy() && isa<Constant>(Operand) &&
                  !isa<ConstantPointerNull>(Operand);
         });
}

/// A vector library rounds differently from libm, so it must be used just where clang uses it.
static bool mayUseVectorLibrary(const Instruction &I, const TargetLibraryInfo &Library) {
  const auto *Call = dyn_cast<CallBase>(&I);
  return Call && Library.isFunctionVectorizable(Call->getCalledOperand()->getName());
}

SmallVector<Function *> pcc::takeProvedObjects(Module &M, FunctionAnalysisManager *FAM) {
  Function *Marker = M.getFunction(ObjectMarker);
  if (!Marker)
    return {};
  MapVector<Function *, std::set<Root>> Proved;
  for (User *U : make_early_inc_range(Marker->users())) {
    auto *Call = cast<CallBase>(U);
    if (std::optional<Root> Way = FAM ? rootOfMarker(*Call) : std::nullopt)
      Proved[Call->getFunction()].insert(*Way);
    Value *Pointer = Call->getArgOperand(0);
    Call->eraseFromParent();
    RecursivelyDeleteTriviallyDeadInstructions(Pointer);
  }
  Marker->eraseFromParent();

  SmallVector<Function *> Changed;
  for (auto &[F, Roots] : Proved) {
    FAM->invalidate(*F, PreservedAnalyses::allInSet<CFGAnalyses>());
    const TargetLibraryInfo &Library = FAM->getResult<TargetLibraryAnalysis>(*F);
    if (any_of(instructions(F), [&](const Instruction &I) {
          return comparesWithGlobal(I) || mayUseVectorLibrary(I, Library);
        }))
      continue;
    auto AreApart = [&](const Root &A, const Root &B) {
      // A copy is `noalias` too, but LLVM gives up on that once a long body has many uses of it.
      auto IsCopy = [](const Root &Way) { return Way.second.empty() && isPrivateCopy(*Way.first); };
      return Roots.contains(A) ? Roots.contains(B) || IsCopy(B) : IsCopy(A) && Roots.contains(B);
    };
    if (Objects(*F).separate(AreApart, FAM->getResult<AAManager>(*F)))
      Changed.push_back(F);
  }
  return Changed;
}
