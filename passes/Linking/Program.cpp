#include "Linking/Program.h"
#include "Effects/LibraryTable.h"
#include "Records/Backend.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/StructuralHash.h"

using namespace llvm;

namespace pcc::linking {

MemoryBufferRef Program::bitcodeOf(const File &Recorded) {
  Contents &Own = Read[&Recorded];
  if (Own.Bitcode.empty())
    Own.Bitcode = orThrow(Recorded.Recorded->bitcode());
  return {toStringRef(Own.Bitcode), "record"};
}

std::unique_ptr<Module> Program::copyOf(const File &Recorded) {
  return orThrow(parseBitcodeFile(bitcodeOf(Recorded), Context));
}

Module &Program::moduleOf(const File &Recorded) {
  Contents &Own = Read[&Recorded];
  if (!Own.Lazy) {
    Own.Lazy = orThrow(
        getLazyBitcodeModule(bitcodeOf(Recorded), Context, /*ShouldLazyLoadMetadata=*/true));
    keepMathExtensions(*Own.Lazy, Recorded.Recorded->Header.getArray("math_functions"));
    Owners[Own.Lazy.get()] = &Recorded;
  }
  return *Own.Lazy;
}

bool Program::canExport(const File &Recorded, StringRef Symbol) {
  Contents &Own = Read[&Recorded];
  if (Own.Exportable.empty())
    Own.Exportable = exportableIn(*Recorded.Elf);
  return !Symbol.empty() && Own.Exportable.contains(Symbol);
}

static SmallVector<StringRef> namesIn(const File &Recorded, StringRef Key) {
  SmallVector<StringRef> Names;
  if (const json::Array *Listed = Recorded.Recorded->Header.getArray(Key))
    for (const json::Value &Name : *Listed)
      Names.push_back(Name.getAsString().value_or(""));
  return Names;
}

static std::string arithmeticOf(const File &Recorded) {
  const json::Object *Settings = Recorded.Recorded->Header.getObject("backend");
  return Settings ? pcc::arithmeticOf(*Settings) : "";
}

/// Its code would be generated with the home file's settings.
bool View::isUsable(const File &Other) const {
  return &Other != &Home && Other.IsLoaded && Other.Recorded &&
         arithmeticOf(Other) == arithmeticOf(Home);
}

const File *View::definerOf(StringRef Symbol) const {
  for (Definer Each : Whole.All.definersOf(Symbol)) {
    if (isUsable(*Each.In))
      return Each.In;
    if (!Each.IsWeak)
      break;
  }
  return nullptr;
}

SmallVector<const File *> View::filesWithPointees() const {
  return to_vector(
      make_pointer_range(make_filter_range(std::as_const(Whole.All.Files), [&](const File &Each) {
        return isUsable(Each) && !namesIn(Each, "pointees").empty();
      })));
}

bool View::knowsAllCopies(StringRef Symbol) const {
  return !Whole.IsOpen && !Whole.All.mayHaveOtherDefiner(Symbol) &&
         all_of(Whole.All.definersOf(Symbol), [&](Definer Each) {
           return Each.In->Recorded && arithmeticOf(*Each.In) == arithmeticOf(Home);
         });
}

bool View::hasAnythingWanted() const {
  auto IsDefined = [&](StringRef Symbol) { return definerOf(Symbol); };
  if (any_of(namesIn(Home, "wanted"), IsDefined))
    return true;
  return Home.Recorded->Header.getBoolean("indirect").value_or(false) &&
         (any_of(namesIn(Home, "pointees"), IsDefined) || !filesWithPointees().empty());
}

json::Array View::seenSymbols() const {
  json::Array Seen;
  forEachGlobal(*Home.Elf, [&](StringRef Symbol, uint32_t Flags) {
    if (Flags & object::SymbolRef::SF_Undefined && definerOf(Symbol))
      Seen.push_back(json::fixUTF8(Symbol));
  });
  return Seen;
}

// A question is one of these, and then a symbol.
constexpr char WhoDefines = 'd', WhoHasCopies = 'c', WhoTakesAddresses = 'a';

std::string View::answerTo(StringRef Question) const {
  StringRef Symbol = Question.substr(1);
  SmallVector<const File *> Files;
  if (Question.starts_with(WhoTakesAddresses))
    Files = filesWithPointees();
  else if (Question.starts_with(WhoDefines))
    Files.push_back(definerOf(Symbol));
  else if (knowsAllCopies(Symbol))
    for (Definer Each : Whole.All.definersOf(Symbol))
      Files.push_back(Each.In);
  std::string Digests;
  for (const File *Each : Files)
    Digests += Each ? Each->Recorded->Digest : "";
  return Digests;
}

static Function *functionIn(Module &M, StringRef Symbol) {
  GlobalValue *Named = M.getNamedValue(Symbol);
  auto *Alias = dyn_cast_or_null<GlobalAlias>(Named);
  auto *F = dyn_cast_or_null<Function>(Alias ? Alias->getAliasee() : Named);
  // Only the function's own name can be confirmed, where it has several copies.
  return F && !F->isDeclarationForLinker() && !(Alias && ordered::isInlineFunction(*F)) ? F
                                                                                        : nullptr;
}

Function *View::definitionOf(StringRef Symbol) {
  Asked.insert(WhoDefines + Symbol.str());
  const File *Definer = definerOf(Symbol);
  return Definer ? functionIn(Whole.moduleOf(*Definer), Symbol) : nullptr;
}

SmallVector<Function *> View::addressTaken() {
  Asked.insert({WhoTakesAddresses});
  SmallVector<Function *> Taken;
  for (const File *Each : filesWithPointees())
    for (StringRef Name : namesIn(*Each, "pointees"))
      if (Function *F = Whole.moduleOf(*Each).getFunction(Name))
        Taken.push_back(F);
  return Taken;
}

bool View::copiesAgree(StringRef Symbol) {
  Asked.insert(WhoHasCopies + Symbol.str());
  auto [Known, IsNew] = Agreements.try_emplace(Symbol, false);
  if (!IsNew || !knowsAllCopies(Symbol))
    return Known->second;
  std::set<std::pair<stable_hash, StringRef>> Versions;
  for (Definer Each : Whole.All.definersOf(Symbol)) {
    Function *Copy = functionIn(Whole.moduleOf(*Each.In), Symbol);
    if (!Copy)
      return false;
    orThrow(Copy->materialize());
    Versions.insert({StructuralHash(*Copy, /*DetailedHash=*/true),
                     Copy->getFnAttribute("target-features").getValueAsString()});
  }
  return Known->second = Versions.size() == 1;
}

std::string View::exportedName(const GlobalValue &Defined) {
  const File &Owner = Whole.fileOf(*Defined.getParent());
  StringRef Symbol = GlobalValue::dropLLVMManglingEscape(Defined.getName());
  return Whole.canExport(Owner, Symbol) ? exportName(*Owner.Recorded, Symbol) : "";
}

std::string View::exportedName(const Module &Known) {
  return exportName(*Whole.fileOf(Known).Recorded, "");
}

} // namespace pcc::linking
