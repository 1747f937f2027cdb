#include "Profile/Profile.h"
#include "Native.h"

void pcc::bindProfile(ModuleClass &Module) {
  Module.def("profile_unit",
             [](OwnedModule &Owned) { return pybind11::bytes(describeForProfile(*Owned.IR)); });
}
