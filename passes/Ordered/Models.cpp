#include "Ordered/Models.h"
#include "Effects/LibraryTable.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Bitcode/BitcodeReader.h"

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

bool isAllocator(StringRef Symbol) {
  return library::rowOf(Symbol).Roles.find_first_of("sf") != StringRef::npos;
}

Function *Models::find(const CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || !Callee->isDeclarationForLinker())
    return nullptr;
  StringRef Name = Callee->getName();
  if (Call.isNoBuiltin() && !Name.starts_with("_Z") && !isAllocator(Name))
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
