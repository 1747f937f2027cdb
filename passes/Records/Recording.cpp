#include "Records/Recording.h"
#include "Records/Backend.h"
#include "Records/Record.h"
#include "Records/Waiting.h"

#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Support/Compression.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace pcc {

namespace {
struct Started {
  json::Object Header;
  std::string Bitcode;
};
} // namespace

static std::optional<Started> Pending;

namespace {

/// What the code that loops reach asks of other files.
struct Needs {
  /// Returns whether the block, or anything that it calls, may lead out of the module.
  bool add(const BasicBlock &Block) {
    bool LeadsOut = false;
    for (const Instruction &I : Block)
      if (const auto *Call = dyn_cast<CallBase>(&I); Call && !Call->doesNotReturn()) {
        const auto *Callee = dyn_cast<Function>(Call->getCalledOperand());
        HasIndirectCalls |= Call->isIndirectCall();
        LeadsOut |= Callee ? add(*Callee) : Call->isIndirectCall();
      }
    return LeadsOut;
  }

  bool add(const Function &F) {
    constexpr unsigned DeepestCalls = 200;
    if (F.isIntrinsic() || F.getName().starts_with("__pcc_") || Depth == DeepestCalls)
      return false;
    if (auto [Known, IsNew] = Seen.try_emplace(&F, true); !IsNew)
      return Known->second;
    SaveAndRestore Deeper(Depth, Depth + 1);
    bool LeadsOut = F.isDeclaration();
    if (LeadsOut)
      Symbols.push_back(json::fixUTF8(F.getName()));
    for (const BasicBlock &Block : F)
      LeadsOut |= add(Block);
    return Seen[&F] = LeadsOut;
  }

  json::Array Symbols;
  bool HasIndirectCalls = false;
  unsigned Depth = 0;
  DenseMap<const Function *, bool> Seen;
};

} // namespace

static void narrowWaiting(Module &M, json::Object &Terms) {
  std::set<LineAndColumn> Eligible = placesIn(Terms.getArray("waiting")), Waiting;
  Needs Wanted;
  forEachLoopAmong(M, Eligible, [&](const Loop &L, const DILocation &Start) {
    for (const BasicBlock *Block : L.blocks())
      if (Wanted.add(*Block))
        Waiting.insert({Start.getLine(), Start.getColumn()});
  });
  json::Array Places;
  for (auto [Line, Column] : Waiting)
    Places.push_back(json::Array{Line, Column});
  Terms["waiting"] = std::move(Places);
  if (Waiting.empty())
    return;
  Terms["wanted"] = std::move(Wanted.Symbols);
  Terms["indirect"] = Wanted.HasIndirectCalls;
}

/// Unless the user asked for debug information, an object names no folder. Nor may its record.
static std::string bitcodeOf(Module &M) {
  DebugInfoFinder Found;
  if (M.debug_compile_units().empty())
    Found.processModule(M);
  SmallSetVector<DIFile *, 8> Files;
  for (const DIScope *Each :
       concat<const DIScope *>(Found.compile_units(), Found.subprograms(), Found.scopes()))
    if (Each->getFile())
      Files.insert(Each->getFile());
  SmallVector<std::tuple<MDNode *, unsigned, Metadata *>> Old;
  auto Shorten = [&](MDNode *Node, const MDString *Long, StringRef Short) {
    for (unsigned Index = 0; Long && Index < Node->getNumOperands(); ++Index)
      if (Node->getOperand(Index) == Long && Long->getString() != Short) {
        Old.emplace_back(Node, Index, Node->getOperand(Index));
        Node->replaceOperandWith(Index, MDString::get(M.getContext(), Short));
      }
  };
  for (DIFile *File : Files) {
    StringRef Header = libraryHeader(File->getFilename()); // by which its algorithms are known
    Shorten(File, File->getRawFilename(),
            Header.empty() ? sys::path::filename(File->getFilename()) : Header);
    Shorten(File, File->getRawDirectory(), "");
  }
  // Among a template's arguments, a lambda or an unnamed type is spelled by its path.
  for (DISubprogram *Each : Found.subprograms())
    if (StringRef Name = Each->getName(); Name.contains(" at "))
      Shorten(Each, Each->getRawName(), Name.split('<').first);
  std::string Source = M.getSourceFileName(), Bitcode;
  M.setSourceFileName(sys::path::filename(Source));
  raw_string_ostream Out(Bitcode);
  WriteBitcodeToFile(M, Out);
  M.setSourceFileName(Source);
  for (auto [Node, Index, Long] : Old)
    Node->replaceOperandWith(Index, Long);
  return Bitcode;
}

void startRecord(Module &M, json::Object Terms) {
  Pending.reset();
  if (hasOwnAssembly(M) || !compression::zstd::isAvailable())
    return;
  narrowWaiting(M, Terms);
  json::Array Pointees;
  bool MayBeCalled = false;
  for (const Function &F : M) {
    if (F.hasAddressTaken() && !F.getName().starts_with("__"))
      Pointees.push_back(json::fixUTF8(F.getName()));
    MayBeCalled |= !F.isDeclarationForLinker() && !F.hasLocalLinkage() && F.getName() != "main";
  }
  // A link's report lists what the compile has threaded.
  if (!MayBeCalled && Pointees.empty() && !Terms.get("wanted") && !Terms.get("plans"))
    return;
  Terms["source"] = toHex(sys::path::filename(M.getSourceFileName()));
  Terms["pointees"] = std::move(Pointees);
  // The header lists hundreds.
  if (json::Array *Names = Terms.getArray("math_functions"))
    *Names = json::Array(make_filter_range(*Names, [&](const json::Value &Name) {
      return M.getFunction(Name.getAsString().value_or(""));
    }));
  Pending = {std::move(Terms), bitcodeOf(M)};
}

std::optional<SmallString<0>> finishRecord(Module &M, TargetMachine &Target, CodeGenFileType Kind) {
  std::optional<Started> Own = std::exchange(Pending, std::nullopt);
  std::optional<json::Object> Settings = describeBackend(Target);
  if (!Own || !Settings || Kind != CodeGenFileType::ObjectFile)
    return std::nullopt;
  Own->Header["backend"] = std::move(*Settings);
  return emitWithRecord(M, Target, std::move(Own->Header), Own->Bitcode);
}

} // namespace pcc
