/// The passes that turn the overlay's regions and markers into code for pcc's run-time library.
#pragma once

#include "IRUtils.h"
#include "llvm/Analysis/TargetLibraryInfo.h"

namespace llvm {
class PassBuilder;
}

namespace pcc {

/// While a module is optimised, each of pcc's forks keeps the form that clang gave it:
/// `__pcc_fork_call(run, count, region, captures...)` calls `region(member, unused, captures...)`.
enum : unsigned {
  RunOperand = 0,
  CountOperand = 1,
  RegionOperand = 2,
  FirstCaptureOperand = 3,
  FirstCaptureParameter = 2
};

bool isFork(const llvm::CallBase &Call);

/// The calls that start threads on `F`, if it is a loop that pcc had outlined; otherwise none.
llvm::SmallVector<llvm::CallBase *> forksOf(llvm::Function &F);

llvm::SmallVector<llvm::CallBase *> callsOf(llvm::Module &M, llvm::StringRef Name);

/// The calls of `__pcc_open` whose runs may reach the fork. The optimiser can duplicate them.
llvm::SmallVector<llvm::CallBase *> opensBefore(llvm::CallBase &Fork);

/// Sets these bits in the flags that those calls pass.
void addToFlags(llvm::CallBase &Fork, uint64_t Bits);

/// What the fork passes for a capture of its region.
inline llvm::Use &passedFor(llvm::CallBase &Fork, const llvm::Argument &Capture) {
  return Fork.getArgOperandUse(Capture.getArgNo() - FirstCaptureParameter + FirstCaptureOperand);
}

/// What the fork's function calls a capture or a global that its region uses; null for all else.
inline llvm::Value *valueAtFork(llvm::CallBase &Fork, llvm::Value &InRegion) {
  if (auto *Parameter = llvm::dyn_cast<llvm::Argument>(&InRegion))
    return Parameter->getArgNo() < FirstCaptureParameter ? nullptr
                                                         : passedFor(Fork, *Parameter).get();
  auto *Global = llvm::dyn_cast<llvm::GlobalVariable>(&InRegion);
  return Global && !Global->isThreadLocal() ? Global : nullptr;
}

/// A pointer as another one and a constant number of bytes.
inline std::pair<llvm::Value *, int64_t> splitOffset(llvm::Value *Pointer,
                                                     const llvm::DataLayout &Layout) {
  int64_t Offset = 0;
  llvm::Value *Base = llvm::GetPointerBaseWithConstantOffset(Pointer, Offset, Layout);
  return {Base, Offset};
}

/// Takes pcc's parallel regions from OpenMP. They differ from the user's by calling `__pcc_enter`.
///
/// Requires: IR straight from clang, in which `__pcc_launch` dominates each such region's fork.
/// Promises: `isFork` knows those forks, and the run-time library is told how much stack each
///           region and each phase of a nest uses.
/// Never:    touches the user's own regions.
struct ClaimForksPass : llvm::PassInfoMixin<ClaimForksPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

/// Turns each fork into a call of `__pcc_fork`, with its captures in one structure.
///
/// Requires: ClaimForksPass. It comes last, since constants cannot follow captures any further.
/// Promises: pcc's regions need nothing of an OpenMP library.
struct LowerForksPass : llvm::PassInfoMixin<LowerForksPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

/// In a library's constructor the caller holds the loader's lock, which a worker could need to bind
/// a function at its first call.
void bindCalleesAtLoad(llvm::Module &M);

/// The region, and each function or alias that it may call: by name, or through a constant table.
llvm::SetVector<llvm::GlobalValue *> reachedFrom(llvm::Function &Region);

/// The bytes of local variables in `F` and all that it calls, as `__pcc_launch` wants them: with
/// `__pcc_unbounded_stack` set if recursion, sizes from data or unseen callees may add to them.
uint64_t stackUse(const llvm::Function &F, const llvm::TargetLibraryInfo &Library);

/// Makes the callees of a threaded loop use a block's own copy of a global.
///
/// `__pcc_redirect("symbol", size, copy)` holds for the rest of its block of iterations. Each
/// function that is called from there, and names the global or calls one that does, is replaced by
/// a clone that takes the copy as one more argument. `__pcc_address_of("symbol")` becomes the
/// global's address, for a static variable that has no name at the loop.
///
/// Requires: unoptimised IR, in which no such loop can reach itself.
/// Never:    changes the original functions, so the serial loop runs as it did.
struct RedirectPass : llvm::PassInfoMixin<RedirectPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

// Legality judges a replaceable callee by the body in this file, which is right wherever clang
// inlines it. The next two passes make it right for the calls that are left.

/// Marks C's inline definitions, which the optimiser turns into plain declarations.
///
/// Requires: IR straight from clang.
struct MarkInlineDefinitionsPass : llvm::PassInfoMixin<MarkInlineDefinitionsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

/// Keeps a loop serial at run time unless each function that its region calls is this file's own.
///
/// Requires: ClaimForksPass and MarkInlineDefinitionsPass, and that inlining is over.
/// Promises: `__pcc_open` is skipped, as if it had refused, when the dynamic linker has bound one
///           of those calls elsewhere, and always when one needs an inline definition's twin.
struct GuardInterpositionPass : llvm::PassInfoMixin<GuardInterpositionPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

/// Makes a thread whose assertion fails wait for the iterations before its own, so that the one
/// failure reported is the one that the serial loop would have met. The run-time library is
/// told which regions can fail one, so that it keeps their later iterations out of sight.
///
/// Requires: ClaimForksPass, and that inlining is over, since the added calls would sway it.
/// Never:    adds an instruction to a path on which the assertions hold.
struct OrderAssertionsPass : llvm::PassInfoMixin<OrderAssertionsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

/// Starts the innermost loops of regions and restructured nests on a cache line. They are known to
/// be hot, and where a short one happens to land can change its speed by a third. Those beside a
/// fork have been moved by its tests, so they start on half a line, which keeps the shortest within
/// one.
///
/// Requires: that loops have their final form, and that LowerForksPass has not run.
/// Never:    touches another function of the user's.
struct AlignLoopsPass : llvm::PassInfoMixin<AlignLoopsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &MAM);
};

/// Gives each loop of a module with regions a tag for its position, which outlasts the vectorizer.
///
/// Requires: IR straight from clang. Without source positions in it, nothing is tagged or compared.
struct TagLoopsPass : llvm::PassInfoMixin<TagLoopsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
};

/// Compares the vector width of each innermost loop of a region with that of the original loop.
///
/// Requires: TagLoopsPass, loops in their final form, and that LowerForksPass has not run.
/// Promises: `__pcc_open` is told if the region is likely to be several times slower.
struct CompareWidthsPass : llvm::PassInfoMixin<CompareWidthsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &MAM);
};

/// Moves what follows a loop's quick test or work test to a function that saves the registers it
/// uses. The original loop's function then needs no more registers or stack than in clang's build.
///
/// Requires: LowerForksPass.
struct OutlineAttemptsPass : llvm::PassInfoMixin<OutlineAttemptsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
};

/// Says at a fork which of its pointers the region neither keeps nor writes through.
void describeCaptures(llvm::CallBase &Fork);

/// Keeps guards and forks from hiding what clang knows about the memory of the original loop and
/// of the code around it.
///
/// Requires: the function's regions are simplified, and it is not yet.
struct DescribeCallsPass : llvm::PassInfoMixin<DescribeCallsPass> {
  static llvm::PreservedAnalyses run(llvm::Function &F, llvm::FunctionAnalysisManager &FAM);
};

// The next four carry what a fork's function knows into its region, which must have no other fork.

/// Gives small integers their own type back. Clang passes them in 64 bits, and the vectorizer makes
/// no version of a loop for a stride of 1 if it must take the stride out of a wider integer.
///
/// Requires: that only SROA and the like have run. The fork and its region may be new ones after
/// it.
void narrowCaptures(llvm::CallBase *&Fork, llvm::FunctionAnalysisManager &FAM);

/// Loads at the fork what the region would load from a variable that it leaves unchanged, such as
/// a vector's pointer. The variable may then go to registers, and what it holds is a capture.
///
/// Promises: if it returns true, the fork and its region are new ones.
bool promoteCaptures(llvm::CallBase *&Fork, llvm::FunctionAnalysisManager &FAM);

/// Carries ranges, equalities, alignments and the sizes of objects.
void carryValueFacts(llvm::CallBase &Fork, llvm::FunctionAnalysisManager &FAM);

/// Carries which objects are distinct. True if simplifying the region again may pay.
bool carryAliasFacts(llvm::CallBase &Fork, bool AfterInlining, llvm::FunctionAnalysisManager &FAM);

constexpr llvm::StringLiteral ObjectMarker = "__pcc_object";

/// Lets such a marker name a static variable without using it. Once its address is passed to any
/// call, the optimiser no longer follows the variable's value, anywhere in the file.
void hideStatic(llvm::CallBase &Marker);

/// Removes the calls of `__pcc_object`, by which a region names the objects that legality keeps
/// apart. Given `FAM`, it marks their accesses, and returns the functions that gained by that.
///
/// Never:    marks an access that may go to an object which was not named.
llvm::SmallVector<llvm::Function *> takeProvedObjects(llvm::Module &M,
                                                      llvm::FunctionAnalysisManager *FAM);

/// Makes the pointers that a region passes to `__pcc_unaliased` `restrict` in it, and tells the
/// vectorizer that a loop which calls `__pcc_independent` needs no dependence checks.
///
/// Unlike `omp simd`, this forces nothing, so no floating-point sum is reordered.
void registerAliasFacts(llvm::PassBuilder &Builder);

} // namespace pcc
