#include "Ordered/Models.h"
#include "Effects/LibraryTable.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace pcc::ordered {

alignas(uint32_t) static constexpr uint8_t Bitcode[] = {
#embed "models.bc"
};

Function *Models::find(StringRef Symbol, LLVMContext &Context) {
  if (!Bodies)
    Bodies = cantFail(getLazyBitcodeModule({toStringRef(ArrayRef(Bitcode)), "models"}, Context));
  Function *Model = Bodies->getFunction(("pcc.model." + Symbol).str());
  Model = Model ? Model : Bodies->getFunction(Symbol);
  return Model && !Model->isDeclaration() && !Model->hasLocalLinkage() ? Model : nullptr;
}

static bool usesOnlySign(const User *U) {
  using namespace PatternMatch;
  return match(U, m_ICmp(m_Value(), m_Zero())) ||
         match(U, m_SpecificICmp(CmpInst::ICMP_SGT, m_Value(), m_AllOnes())) ||
         match(U, m_SpecificICmp(CmpInst::ICMP_SLT, m_Value(), m_One()));
}

Function *Models::find(const CallBase &Call, bool Predicts) {
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || !Callee->isDeclarationForLinker())
    return nullptr;
  StringRef Name = Callee->getName();
  // The run-time library checks whose allocator the program has.
  if (Call.isNoBuiltin() && !Name.starts_with("_Z") &&
      library::rowOf(Name).Roles.find_first_of("sf") == StringRef::npos)
    return nullptr;
  // Of a comparison, C fixes only the sign.
  if (Name.ends_with("cmp") && !Predicts && !all_of(Call.users(), usesOnlySign))
    return nullptr;
  Function *Model = find(Name, Call.getContext());
  return Model && Model->getFunctionType() == Call.getFunctionType() ? Model : nullptr;
}

uint64_t bytesOfState(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  if (!Callee || !Callee->isDeclaration() ||
      count_if(Call->args(), [](Value *V) { return V->getType()->isPointerTy(); }) != 1 ||
      !Call->getArgOperand(0)->getType()->isPointerTy())
    return 0;
  return StringSwitch<uint64_t>(Callee->getName())
      .Case("rand_r", sizeof(unsigned))
      .Cases({"erand48", "nrand48", "jrand48"}, sizeof(unsigned short[3]))
      .Cases({"_ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm",
              "_ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm"},
             sizeof(std::pair<float, size_t>))
      .Default(0);
}

} // namespace pcc::ordered
