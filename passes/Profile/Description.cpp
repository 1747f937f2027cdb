#include "Description.h"
#include "Legality/Cost.h"
#include "Profile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SHA256.h"

using namespace llvm;

namespace pcc::profile {

/// Whether it is the resolver of an indirect function, or one calls it.
static bool runsBeforeRelocation(const Function &F) {
  SmallSetVector<const Function *, 8> Early;
  for (const GlobalIFunc &Indirect : F.getParent()->ifuncs())
    if (const Function *Resolver = Indirect.getResolverFunction())
      Early.insert(Resolver);
  for (unsigned Index = 0; Index < Early.size(); ++Index)
    for (const Instruction &I : instructions(Early[Index]))
      if (const auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction())
        Early.insert(Call->getCalledFunction());
  return Early.contains(&F);
}

bool canInstrument(const Function &F) {
  // A coroutine leaves its loops and comes back.
  return !F.isDeclaration() && !F.hasFnAttribute(Attribute::Naked) &&
         !F.hasFnAttribute(Attribute::NoProfile) && !F.isPresplitCoroutine() &&
         !runsBeforeRelocation(F);
}

static SmallString<128> absolute(StringRef Path) {
  SmallString<128> Result(Path);
  std::ignore = sys::fs::make_absolute(Result);
  return Result;
}

bool isSystemHeader(StringRef Path) {
  SmallString<128> Plain(Path);
  sys::path::remove_dots(Plain, /*remove_dot_dot=*/true);
  return Plain.starts_with("/usr/include/") || Plain.starts_with("/usr/lib/");
}

Description::Description(Module &M) : Memory(M) {
  addText("");
  Counts.summaries = addText(summarise(M).save());
  Counts.source = addText(absolute(M.getSourceFileName()));
  std::vector<Function *> Helpers = helpersOf(M);
  for (Function *F : Helpers) {
    Outline Code(*F);
    OfHelpers[F] = fingerprint(Code, findLocals(Code), Code.Blocks, Constants);
  }
  Parts = flatten(Helpers);
}

uint32_t Description::addText(StringRef Name) {
  auto [Entry, IsNew] = Offsets.try_emplace(Name, Text.size());
  if (IsNew) {
    append_range(Text, Name);
    Text.push_back(0);
  }
  return Entry->second;
}

pcc_place Description::place(const DILocation *At) {
  return At ? pcc_place{addText(At->getFilename()), At->getLine(), At->getColumn()} : pcc_place{};
}

void Description::addStorage(const Value *Origin, pcc_storage Storage) {
  StorageNumbers[Origin] = Storages.size();
  Storages.push_back(Storage);
}

uint32_t Description::addGlobal(const GlobalVariable &Global) {
  const DIGlobalVariable *Declared = declarationOf(Global);
  uint32_t Line = Declared ? Declared->getLine() : 0;
  pcc_storage_kind Kind = Global.hasLocalLinkage() ? PCC_STATIC : PCC_GLOBAL;
  addStorage(&Global, {Kind, addText(Global.getName()), 0, Line});
  return storageOf(&Global);
}

void Description::addFile(StringRef Path) {
  // Reading a pipe again would wait for ever.
  auto Contents = MemoryBuffer::getFile(sys::fs::is_regular_file(Path) ? Path : "");
  std::string Digest;
  if (Contents)
    Digest = toHex(SHA256::hash(arrayRefFromStringRef((*Contents)->getBuffer())), true);
  Files.push_back({addText(absolute(Path)), addText(Digest)});
}

/// What the instruction will cost once locals are in registers. Callees count for themselves.
static unsigned nativeQuarterCycles(const Instruction &I, const std::optional<Effect> &Does) {
  constexpr unsigned CallOverhead = 8;
  if (isa<AllocaInst>(I) || isa_and_nonnull<AllocaInst>(getLoadStorePointerOperand(&I)))
    return 0;
  if (Does && Does->Calls)
    return CallOverhead;
  return quarterCycles(I);
}

void Description::addBlock(Described &Function, Invariants &Steady, BasicBlock &Block,
                           bool IsExceptional) {
  const Outline &Code = Function.Code;
  const SourceLoop *L = Code.loopOf(&Block);
  uint32_t Loop = L ? Loops.size() + (L - Code.Loops.data()) : uint32_t(PCC_NONE);
  pcc_block Record{Loop, uint32_t(Block.size()), 0, IsExceptional};
  Repeats Reads(Memory);
  DenseMap<const Instruction *, uint32_t> Numbers;
  for (Instruction &I : Block) {
    std::optional<Effect> Does = effectOf(I);
    LoadInst *Repeated = Reads.next(I, Does);
    const SourceLoop *SteadyIn = Steady.steadyIn(I);
    if (Repeated)
      Sites[Numbers.at(Repeated)].repeat = Sites.size();
    else if (!SteadyIn)
      Record.quarter_cycles += nativeQuarterCycles(I, Does);
    if (!Does)
      continue;
    Numbers[&I] = Sites.size();
    if (auto *Store = dyn_cast<StoreInst>(&I);
        Store && Does->Kind == PCC_ACCESS && stepsCounter(Code, *Store))
      Does->Kind = PCC_STEP;
    uint32_t Call = isa<CallBase>(I) ? Function.Record.calls++ : uint32_t(PCC_NONE);
    Sites.push_back({place(I.getDebugLoc()), Function.Index, uint32_t(Blocks.size()), Does->Kind,
                     addText(Does->Name), Call, PCC_NONE});
    if (!Does->Factors.empty())
      addStorage(&I, {PCC_HEAP, Sites.back().name, Function.Record.name, Sites.back().place.line});
    Function.Sites.push_back({&I, std::move(*Does), Call, Repeated != nullptr, SteadyIn});
  }
  Blocks.push_back(Record);
}

void Description::addLoops(Described &Function, ArrayRef<uint32_t> FirstSites) {
  const Outline &Code = Function.Code;
  uint32_t FirstLoop = Loops.size();
  for (const SourceLoop &L : Code.Loops) {
    auto Members = ArrayRef(Code.Blocks).slice(L.Blocks.first, L.Blocks.count);
    uint32_t FirstSite = FirstSites[L.Blocks.first];
    uint32_t Body = L.Blocks.first + (find(Members, L.Body) - Members.begin());
    Loops.push_back(
        {fingerprint(Code, Function.Variables, Members, Constants),
         {FirstSite, FirstSites[L.Blocks.first + L.Blocks.count] - FirstSite},
         place(L.Start),
         Function.Index,
         L.Parent ? FirstLoop + uint32_t(L.Parent - Code.Loops.data()) : uint32_t(PCC_NONE),
         Function.Record.blocks.first + Body});
  }
}

void Description::addLocals(Described &Function) {
  DenseMap<const Instruction *, uint32_t> Numbers;
  for (auto [Index, S] : enumerate(Function.Sites))
    Numbers[S.At] = Function.Record.sites.first + Index;
  for (const auto &[Object, Variable] : Function.Variables) {
    if (!Variable.InShadow && Variable.Edges.empty())
      continue;
    addStorage(Object, {PCC_LOCAL, addText(Variable.Name), Function.Record.name, Variable.Line});
    for (const ScalarEdge &E : Variable.Edges)
      ScalarEdges.push_back(
          {Numbers.at(E.Source), Numbers.at(E.Sink), storageOf(Object), E.Kind, E.Zone});
  }
}

std::unique_ptr<Described> Description::addFunction(Function &F) {
  auto Result = std::make_unique<Described>(F);
  const Outline &Code = Result->Code;
  pcc_function &Record = Result->Record;
  Result->Index = Functions.size();
  Record.name = addText(F.getName());
  const DISubprogram *Source = F.getSubprogram();
  Record.source_name = Source ? addText(Source->getName()) : Record.name;
  Record.is_system = Source && isSystemHeader(Source->getFilename());
  Record.is_shared =
      F.hasLinkOnceLinkage() || F.hasWeakODRLinkage() || F.hasAvailableExternallyLinkage();
  Record.fingerprint = OfHelpers.contains(&F)
                           ? OfHelpers[&F]
                           : fingerprint(Code, Result->Variables, Code.Blocks, Constants);
  Record.blocks = {uint32_t(Blocks.size()), uint32_t(Code.Blocks.size())};
  Record.loops = {uint32_t(Loops.size()), uint32_t(Code.Loops.size())};

  std::vector<uint32_t> FirstSites{uint32_t(Sites.size())};
  Invariants Steady(Code, Result->Variables, Memory);
  auto Ordinary = ordinaryBlocks(Code.Blocks);
  for (BasicBlock *Block : Code.Blocks) {
    addBlock(*Result, Steady, *Block, !Ordinary.contains(Block));
    FirstSites.push_back(Sites.size());
  }
  for (const Function *Part : Parts.lookup(&F))
    Sites.push_back({{},
                     Result->Index,
                     Record.blocks.first,
                     PCC_INLINED,
                     addText(Part->getName()),
                     PCC_NONE,
                     PCC_NONE});
  Record.sites = {FirstSites.front(), uint32_t(Sites.size()) - FirstSites.front()};
  addLoops(*Result, FirstSites);
  Record.scalar_edges.first = ScalarEdges.size();
  addLocals(*Result);
  Record.scalar_edges.count = ScalarEdges.size() - Record.scalar_edges.first;
  Functions.push_back(Record);
  return Result;
}

std::string Description::bytes() {
  std::string Bytes(sizeof Counts, 0);
  auto Append = [&](const auto &Items, uint32_t &Count) {
    Count = Items.size();
    Bytes.append(reinterpret_cast<const char *>(Items.data()), Items.size() * sizeof Items[0]);
  };
  Append(Functions, Counts.functions);
  Append(Loops, Counts.loops);
  Append(Constants, Counts.constants);
  Append(Blocks, Counts.blocks);
  Append(Sites, Counts.sites);
  Append(Storages, Counts.storages);
  Append(ScalarEdges, Counts.scalar_edges);
  Append(Files, Counts.files);
  Append(Text, Counts.text);
  std::memcpy(Bytes.data(), &Counts, sizeof Counts);
  Bytes.resize(alignTo(Bytes.size(), 8));
  return Bytes;
}

} // namespace pcc::profile

std::string pcc::describeForProfile(const Module &Original) {
  std::unique_ptr<Module> Copy = CloneModule(Original);
  Module &M = *Copy;
  profile::Description Unit(M);
  for (Function &F : M)
    if (profile::canInstrument(F))
      Unit.addFunction(F);
  for (const GlobalVariable &Global : M.globals())
    if (!Global.isDeclaration() && !Global.isConstant())
      Unit.addGlobal(Global);
  return Unit.bytes();
}
