#include "SameBits/FoldLog.h"

#include "Effects/Library.h"
#include "SameBits/SameBits.h"

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace pcc;

static constexpr int64_t FormatVersion = 2;

/// Folders are left out, since an overlay may spell them in another way.
static std::string place(StringRef File, unsigned Line, unsigned Column) {
  std::string Text = (sys::path::filename(File) + ":" + Twine(Line) + ":" + Twine(Column)).str();
  return json::isUTF8(Text) ? Text : json::fixUTF8(Text);
}

std::string pcc::placeOf(const DILocation &At) {
  return place(At.getFilename(), At.getLine(), At.getColumn());
}

static std::string functionOf(const DILocation &At) {
  const DISubprogram *Holder = At.getScope()->getSubprogram();
  return place(Holder->getFilename(), Holder->getLine(), 0);
}

static bool isOutlined(const DILocation &At) {
  const DISubprogram *Holder = At.getScope()->getSubprogram();
  return Holder->getName().contains(".omp_outlined") ||
         Holder->getLinkageName().contains(".omp_outlined");
}

static std::string symbolOf(const Function &F) {
  return json::isUTF8(F.getName()) ? F.getName().str() : json::fixUTF8(F.getName());
}

static bool isAtStake(const Instruction &I, bool MixedTargets) {
  StringRef Kind = operationKind(&I);
  // A literal is known in every compile.
  if (Kind == "extremum")
    return none_of(cast<CallBase>(I).args(), IsaPred<Constant>);
  return (!Kind.empty() && Kind != "strict") || (MixedTargets && dependsOnTarget(I));
}

bool pcc::isSharedDefinition(const Function &F) {
  return !F.isDeclaration() && !F.isInterposable() && (!F.hasExactDefinition() || isReplaceable(F));
}

/// Those whose other copies may act differently, so that it matters which calls are inlined. An
/// inline function's copies differ by their files' options: in what they fuse, and in the
/// instructions that they need. The second counts only where a region has changed its size.
///
/// Requires: ClaimForksPass, and IR straight from clang.
static SmallVector<Function *> definitionsThatMayDiffer(Module &M) {
  SetVector<Function *> Affected;
  for (Function &F : M)
    if (!forksOf(F).empty() || any_of(instructions(F), dependsOnTarget))
      Affected.insert(&F);
  for (unsigned Index = 0; Index < Affected.size(); ++Index)
    for (User *U : Affected[Index]->users())
      if (auto *I = dyn_cast<Instruction>(U))
        Affected.insert(I->getFunction());
  SmallVector<Function *> Found;
  for (Function &F : M)
    if (isSharedDefinition(F) && !F.use_empty() && (isReplaceable(F) || Affected.contains(&F)))
      Found.push_back(&F);
  return Found;
}

void FoldLog::addSource(Module &M) {
  MixedTargets = mixesTargets(M);
  for (const Function *F : definitionsThatMayDiffer(M))
    MayDiffer.insert(symbolOf(*F));
  for (Function &F : M) {
    if (isSharedDefinition(F))
      Shared.insert(symbolOf(F));
    for (const Instruction &I : instructions(F))
      if (I.getDebugLoc() && isAtStake(I, MixedTargets))
        Operations.insert(placeOf(*I.getDebugLoc()));
    for (const CallBase *Fork : forksOf(F))
      if (const DILocation *At = Fork->getDebugLoc())
        Regions.emplace(placeOf(*At), functionOf(*At));
  }
}

void FoldLog::addKeptCalls(Module &M) {
  for (const Function &F : M)
    if (Shared.contains(symbolOf(F)))
      for (const Use &U : F.uses())
        if (const auto *Call = dyn_cast<CallBase>(U.getUser()); Call && Call->isCallee(&U)) {
          // A call into which the optimiser has merged several is on no line, or in no column.
          const DILocation *At = Call->getDebugLoc();
          KeptCalls.insert({symbolOf(F), At && At->getColumn() ? placeOf(*At) : ""});
        }
}

bool FoldLog::keeps(const DILocation &Call, const Function &Callee) const {
  return KeptCalls.contains({symbolOf(Callee), placeOf(Call)});
}

bool FoldLog::keepsAny(const Function &Callee) const {
  auto First = KeptCalls.lower_bound({symbolOf(Callee)});
  return First != KeptCalls.end() && First->front() == symbolOf(Callee);
}

void FoldLog::addInlinedCalls(const DILocation *At) {
  while (At && (At = At->getInlinedAt()) && SeenCalls.insert(At).second)
    if (SeenPlaces.insert({At->getFile(), At->getLine(), At->getColumn()}).second)
      InlinedCalls.insert(placeOf(*At));
}

void FoldLog::addInContexts(Fact Partial, const DILocation *At, Function &F,
                            std::set<Fact> &Facts) {
  for (; At; At = At->getInlinedAt()) {
    Partial.Functions.insert(functionOf(*At));
    if (At->getInlinedAt() && !isOutlined(*At))
      Partial.Calls.push_back(placeOf(*At->getInlinedAt()));
  }
  SmallVector<CallBase *> Forks = forksOf(F);
  if (Forks.empty() && (!F.hasLocalLinkage() || !F.use_empty()))
    Facts.insert(Partial);
  for (CallBase *Fork : Forks) {
    Fact Forked = Partial;
    const DILocation *ForkAt = Fork->getDebugLoc();
    if (Forked.Regions.insert(ForkAt ? placeOf(*ForkAt) : "").second)
      addInContexts(std::move(Forked), ForkAt, *Fork->getFunction(), Facts);
    else // A recursive function was inlined into its own region.
      Facts.insert(std::move(Forked));
  }
}

void FoldLog::addFold(Function &F, const DILocation &At, StringRef Kind, const Outcome &Folded) {
  addInContexts({placeOf(At), Kind.str(), Folded.Text, Folded.Deviates, {}, {}, {}}, &At, F, Folds);
}

void FoldLog::addSurvivor(Function &F, const DILocation &At, StringRef Kind, StringRef Form) {
  addInContexts({placeOf(At), Kind.str(), Form.str(), !Form.empty(), {}, {}, {}}, &At, F,
                Survivors);
}

Error FoldLog::write(StringRef Path) const {
  auto ToArray = [](const std::set<Fact> &Facts) {
    json::Array Rows;
    for (const Fact &One : Facts)
      Rows.push_back(json::Object{{"place", One.Place},
                                  {"kind", One.Kind},
                                  {"text", One.Text},
                                  {"deviates", One.Deviates},
                                  {"calls", json::Array(One.Calls)},
                                  {"functions", json::Array(One.Functions)},
                                  {"regions", json::Array(One.Regions)}});
    return Rows;
  };
  json::Object Owners;
  for (const auto &[Fork, Holder] : Regions)
    Owners[Fork] = Holder;
  json::Value Document = json::Object{{"version", FormatVersion},
                                      {"operations", json::Array(Operations)},
                                      {"inlined", json::Array(InlinedCalls)},
                                      {"kept", json::Array(KeptCalls)},
                                      {"may_differ", json::Array(MayDiffer)},
                                      {"regions", std::move(Owners)},
                                      {"folds", ToArray(Folds)},
                                      {"survivors", ToArray(Survivors)}};
  return writeToOutput(Path, [&](raw_ostream &OS) {
    OS << Document << '\n';
    return Error::success();
  });
}

Expected<FoldLog> FoldLog::read(StringRef Path) {
  auto File = MemoryBuffer::getFile(Path);
  if (!File)
    return createFileError(Path, File.getError());
  Expected<json::Value> Document = json::parse((*File)->getBuffer());
  if (!Document)
    return createFileError(Path, Document.takeError());

  json::Path::Root Root;
  auto ReadFacts = [&](StringRef Key, std::set<Fact> &Facts) {
    const json::Array *Rows = Document->getAsObject()->getArray(Key);
    return Rows && all_of(*Rows, [&](const json::Value &Row) {
             Fact One{};
             json::ObjectMapper Fields(Row, Root);
             bool Whole = Fields && Fields.map("place", One.Place) &&
                          Fields.map("kind", One.Kind) && Fields.map("text", One.Text) &&
                          Fields.map("calls", One.Calls) && Fields.map("deviates", One.Deviates);
             Facts.insert(std::move(One));
             return Whole;
           });
  };
  FoldLog Log;
  int64_t Version = 0;
  std::vector<std::string> Calls;
  std::vector<std::vector<std::string>> Kept;
  json::ObjectMapper Fields(*Document, Root);
  if (!Fields || !Fields.map("version", Version) || Version != FormatVersion ||
      !Fields.map("inlined", Calls) || !Fields.map("kept", Kept) ||
      !ReadFacts("folds", Log.Folds) || !ReadFacts("survivors", Log.Survivors))
    return createStringError(Path + " is not a fold log of version " + Twine(FormatVersion));
  Log.InlinedCalls.insert(Calls.begin(), Calls.end());
  Log.KeptCalls.insert(Kept.begin(), Kept.end());
  return Log;
}

bool FoldLog::roundsProduct(Function &F, const DILocation &At) const {
  const Fact Least{placeOf(At), "fmuladd", "", false, {}, {}, {}};
  auto Here = [&](const std::set<Fact> &Facts) {
    return make_range(Facts.lower_bound(Least),
                      Facts.lower_bound({Least.Place, "fmuladd~", "", false, {}, {}, {}}));
  };
  // What holds for a copy holds for all that inlining later makes of it.
  auto Covers = [](const Fact &Outer, const Fact &Inner) {
    return ArrayRef(Inner.Calls).take_front(Outer.Calls.size()).equals(Outer.Calls);
  };
  auto IsRounded = [&](const Fact &Copy) {
    bool Covered = false;
    for (const Fact &Fold : Here(Folds)) {
      if (!Covers(Fold, Copy) && !Covers(Copy, Fold))
        continue;
      if (!Fold.Deviates || !StringRef(Fold.Text).starts_with(RoundedProduct) ||
          any_of(Here(Survivors), [&](const Fact &Left) { return Covers(Fold, Left); }))
        return false;
      Covered |= Covers(Fold, Copy);
    }
    return Covered;
  };
  std::set<Fact> Copies;
  addInContexts(Least, &At, F, Copies);
  return !Copies.empty() && all_of(Copies, IsRounded);
}
