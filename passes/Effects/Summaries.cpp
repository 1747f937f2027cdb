#include "Effects/Summaries.h"
#include "Effects/Callees.h"
#include "Effects/Cleanup.h"

using namespace llvm;

namespace pcc {

/// Without unwinding, and without the paths on which the program is about to end.
static SmallSetVector<BasicBlock *, 16> ordinaryBlocks(Function &F) {
  SmallSetVector<BasicBlock *, 16> Blocks;
  Blocks.insert(&F.getEntryBlock());
  for (unsigned Index = 0; Index < Blocks.size(); ++Index)
    for (BasicBlock *Next : successors(Blocks[Index]))
      if (!Next->isEHPad() && !endsProgram(*Next))
        Blocks.insert(Next);
  return Blocks;
}

static void addInstructions(Function &F, FunctionSummary &Summary) {
  std::set<std::pair<std::optional<std::string>, bool>> Called;
  std::set<std::string> Overwrites;
  uint64_t Frame = 0;
  for (BasicBlock *Block : ordinaryBlocks(F))
    for (Instruction &I : *Block) {
      if (auto *Local = dyn_cast<AllocaInst>(&I);
          Local && (!Local->isStaticAlloca() ||
                    (Frame += *Local->getAllocationSize(F.getDataLayout())) > LargestFrame))
        Summary.Problem = {Reason::LargeFrame, ""};
      if (auto *Call = dyn_cast<CallBase>(&I); Call && isOpenCall(*Call)) {
        if (CallTarget Target = targetOf(*Call);
            !isReentrantCall(*Call) && Called.emplace(Target.Name, Target.Visible).second)
          Summary.Calls.push_back(std::move(Target));
        continue;
      }
      try {
        for (const Touch &T : behaviourOf(I).Touches)
          if (auto *Global = dyn_cast<GlobalVariable>(T.Pointer->stripInBoundsConstantOffsets());
              Global && T.Writes)
            Overwrites.insert(programWideName(*Global));
      } catch (const Obstacle &Why) {
        Summary.Problem = {Why.Code, Why.Subject};
      }
    }
  append_range(Summary.Overwrites, Overwrites);
}

static FunctionSummary summaryOf(Function &F) {
  FunctionSummary Summary;
  addInstructions(F, Summary);
  for (Argument &Parameter : F.args())
    Summary.Parameters.push_back(
        Parameter.getType()->isPointerTy() ? AddressEscapes(Parameter, F).loans() : std::nullopt);
  GlobalSet Named;
  for (Instruction &I : instructions(F))
    for (Value *Operand : I.operands())
      collectGlobals(Operand, Named);
  for (GlobalVariable *Global : Named)
    if (!Global->isConstant())
      Summary.Globals[programWideName(*Global)] = AddressEscapes(*Global, F).loans();
  Summary.Replaceable = F.isInterposable() || isReplaceable(F);
  return Summary;
}

SummaryIndex summarise(Module &M) {
  SummaryIndex Index;
  for (Function &F : M) {
    if (!F.isDeclaration() && !(F.hasAvailableExternallyLinkage() && F.use_empty()))
      Index.Functions[programWideName(F)] = summaryOf(F);
    if (F.hasAddressTaken())
      Index.Addressed.push_back(programWideName(F));
  }
  for (GlobalAlias &Alias : M.aliases())
    if (auto *F = dyn_cast_or_null<Function>(Alias.getAliaseeObject()))
      Index.Functions[programWideName(Alias)] = summaryOf(*F);
  GlobalSet InTables;
  for (GlobalVariable &Global : M.globals())
    if (Global.hasInitializer())
      collectGlobals(Global.getInitializer(), InTables);
  for (GlobalVariable *Global : InTables)
    if (!Global->isConstant())
      Index.Kept.push_back(programWideName(*Global));
  return Index;
}

SmallVector<const MemoryUse *> SummaryIndex::allUses(const CallEffects &Call) const {
  SmallVector<const MemoryUse *> Found, Pending;
  append_range(Pending, make_pointer_range(reverse(Call.Uses)));
  std::set<MemoryUse> Seen;
  while (!Pending.empty()) {
    const MemoryUse *Next = Pending.pop_back_val();
    if (!Seen.insert(*Next).second)
      continue;
    if (Next->Of != MemoryUse::Callee)
      Found.push_back(Next);
    else if (const CallEffects &Below = *Functions.at(Next->Name).Effects; &Below != &Call)
      for (const MemoryUse &Each : reverse(Below.Uses))
        if (Each.Of != MemoryUse::Parameter)
          Pending.push_back(&Each);
  }
  return Found;
}

// Saving and loading. Stored profiles hold this form, so a field may be added but never changed.

static constexpr int FormatVersion = 1;

template <typename T> static json::Object toObject(const std::map<std::string, T> &ByName) {
  json::Object Saved;
  for (const auto &[Name, Each] : ByName)
    Saved[Name] = Each;
  return Saved;
}

json::Value toJSON(const CallTarget &Target) { return json::Array{Target.Name, Target.Visible}; }
json::Value toJSON(const Loan &Lent) { return json::Array{Lent.Function, Lent.Parameter}; }
json::Value toJSON(const Hazard &Why) { return json::Array{Why.Code, json::fixUTF8(Why.Subject)}; }
json::Value toJSON(const MemoryUse &Used) {
  return json::Array{int(Used.Of), Used.Number, Used.Name, Used.Writes};
}
json::Value toJSON(const CallEffects &Call) {
  return json::Array{Call.Uses, Call.SetsErrno, Call.Problem};
}
json::Value toJSON(const FunctionSummary &Summary) {
  json::Object Fields{{"calls", Summary.Calls},           {"hazard", Summary.Problem},
                      {"overwrites", Summary.Overwrites}, {"globals", toObject(Summary.Globals)},
                      {"parameters", Summary.Parameters}, {"replaceable", Summary.Replaceable}};
  if (Summary.Effects)
    Fields["effects"] = *Summary.Effects;
  return Fields;
}

std::string SummaryIndex::save() const {
  std::string Text;
  raw_string_ostream(Text) << json::Value(json::Object{{"version", FormatVersion},
                                                       {"functions", toObject(Functions)},
                                                       {"kept", Kept},
                                                       {"addressed", Addressed}});
  return Text;
}

static bool fromArray(const json::Value &Saved, json::Path At, auto &...Fields) {
  const json::Array *Items = Saved.getAsArray();
  unsigned Index = 0;
  return Items && Items->size() == sizeof...(Fields) &&
         (fromJSON((*Items)[Index++], Fields, At) && ...);
}

bool fromJSON(const json::Value &Saved, CallTarget &Target, json::Path At) {
  return fromArray(Saved, At, Target.Name, Target.Visible);
}
bool fromJSON(const json::Value &Saved, Loan &Lent, json::Path At) {
  return fromArray(Saved, At, Lent.Function, Lent.Parameter);
}
bool fromJSON(const json::Value &Saved, Hazard &Why, json::Path At) {
  std::string Text;
  bool Fits = fromArray(Saved, At, Text, Why.Subject);
  std::optional<Reason> Code = StringSwitch<std::optional<Reason>>(Text)
#define REASON(Name, Spelling, ...) .Case(Spelling, Reason::Name)
#include "Reasons.def"
#undef REASON
                                   .Default(std::nullopt);
  Why.Code = Code.value_or(Reason::UnknownCall);
  return Fits && Code;
}
bool fromJSON(const json::Value &Saved, MemoryUse &Used, json::Path At) {
  uint64_t Kind;
  if (!fromArray(Saved, At, Kind, Used.Number, Used.Name, Used.Writes) || Kind > MemoryUse::Callee)
    return false;
  Used.Of = MemoryUse::Kind(Kind);
  return true;
}
bool fromJSON(const json::Value &Saved, CallEffects &Call, json::Path At) {
  return fromArray(Saved, At, Call.Uses, Call.SetsErrno, Call.Problem);
}
bool fromJSON(const json::Value &Saved, FunctionSummary &Summary, json::Path At) {
  json::ObjectMapper Fields(Saved, At);
  return Fields && Fields.map("calls", Summary.Calls) && Fields.map("hazard", Summary.Problem) &&
         Fields.map("overwrites", Summary.Overwrites) && Fields.map("globals", Summary.Globals) &&
         Fields.map("parameters", Summary.Parameters) &&
         Fields.map("replaceable", Summary.Replaceable) && Fields.map("effects", Summary.Effects);
}
bool fromJSON(const json::Value &Saved, SummaryIndex &Index, json::Path At) {
  json::ObjectMapper Fields(Saved, At);
  int Version;
  return Fields && Fields.map("version", Version) && Version == FormatVersion &&
         Fields.map("functions", Index.Functions) && Fields.map("kept", Index.Kept) &&
         Fields.map("addressed", Index.Addressed);
}

Expected<SummaryIndex> SummaryIndex::load(StringRef Text) {
  return json::parse<SummaryIndex>(Text, "summaries");
}

} // namespace pcc
