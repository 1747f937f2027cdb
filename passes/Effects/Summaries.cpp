#include "Effects/Summaries.h"
#include "Legality/Memory/Addresses.h"
#include "Legality/Region/Cleanup.h"
#include "Legality/Region/Region.h"

#include "llvm/IR/InstIterator.h"

#include <set>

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

static json::Object effectsOf(Function &F) {
  json::Array Calls;
  std::set<std::string> Overwrites;
  json::Value Hazard = nullptr;
  uint64_t Frame = 0;
  for (BasicBlock *Block : ordinaryBlocks(F))
    for (Instruction &I : *Block) {
      if (auto *Local = dyn_cast<AllocaInst>(&I);
          Local && (!Local->isStaticAlloca() ||
                    (Frame += *Local->getAllocationSize(F.getDataLayout())) > LargestFrame))
        Hazard = json::Array{Reason::LargeFrame, ""};
      if (auto *Call = dyn_cast<CallBase>(&I); Call && isOpenCall(*Call)) {
        if (json::Value Target = encodeTarget(*Call);
            !isReentrantCall(*Call) && !is_contained(Calls, Target))
          Calls.push_back(std::move(Target));
        continue;
      }
      try {
        for (const Touch &T : behaviourOf(I).Touches)
          if (auto *Global = dyn_cast<GlobalVariable>(T.Pointer->stripInBoundsConstantOffsets());
              Global && T.Writes)
            Overwrites.insert(programWideName(*Global));
      } catch (const Obstacle &Why) {
        Hazard = json::Array{Why.Code, json::fixUTF8(Why.Subject)};
      }
    }
  return json::Object{{"calls", std::move(Calls)},
                      {"overwrites", json::Array(Overwrites)},
                      {"hazard", std::move(Hazard)}};
}

static json::Object summaryOf(Function &F) {
  json::Array Parameters;
  for (Argument &Parameter : F.args())
    Parameters.push_back(Parameter.getType()->isPointerTy() ? AddressEscapes(Parameter, F).encode()
                                                            : nullptr);
  GlobalSet Named;
  for (Instruction &I : instructions(F))
    for (Value *Operand : I.operands())
      collectGlobals(Operand, Named);
  json::Object Globals;
  for (GlobalVariable *Global : Named)
    if (!Global->isConstant())
      Globals[programWideName(*Global)] = AddressEscapes(*Global, F).encode();
  json::Object Result = effectsOf(F);
  Result["parameters"] = std::move(Parameters);
  Result["replaceable"] = F.isInterposable() || isReplaceable(F);
  Result["globals"] = std::move(Globals);
  return Result;
}

std::string saveSummaries(Module &M) {
  json::Object Functions;
  for (Function &F : M)
    if (!F.isDeclaration() && !(F.hasAvailableExternallyLinkage() && F.use_empty()))
      Functions[programWideName(F)] = summaryOf(F);
  for (GlobalAlias &Alias : M.aliases())
    if (auto *F = dyn_cast_or_null<Function>(Alias.getAliaseeObject()))
      Functions[programWideName(Alias)] = summaryOf(*F);
  GlobalSet InTables;
  for (GlobalVariable &Global : M.globals())
    if (Global.hasInitializer())
      collectGlobals(Global.getInitializer(), InTables);
  json::Array Kept;
  for (GlobalVariable *Global : InTables)
    if (!Global->isConstant())
      Kept.push_back(programWideName(*Global));
  json::Array Addressed;
  for (Function &F : M)
    if (F.hasAddressTaken())
      Addressed.push_back(programWideName(F));
  constexpr int Version = 1;
  std::string Text;
  raw_string_ostream(Text) << json::Value(json::Object{{"version", Version},
                                                       {"functions", std::move(Functions)},
                                                       {"kept", std::move(Kept)},
                                                       {"addressed", std::move(Addressed)}});
  return Text;
}

} // namespace pcc
