/// The extension module `irgraph._native`.

#include "Native.h"
#include "Profile/Profile.h"

#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

namespace py = pybind11;
using namespace llvm;
using namespace pcc;

static std::unique_ptr<OwnedModule> parse(const py::bytes &Data) {
  auto Owned = std::make_unique<OwnedModule>();
  auto Buffer = MemoryBuffer::getMemBufferCopy(std::string_view(Data));
  SMDiagnostic Error;
  Owned->IR = parseIR(*Buffer, Error, Owned->Context);
  if (!Owned->IR)
    throw py::value_error(Error.getMessage().str());
  std::string Complaint;
  raw_string_ostream Stream(Complaint);
  if (verifyModule(*Owned->IR, &Stream))
    throw py::value_error(Complaint);
  return Owned;
}

PYBIND11_MODULE(_native, Native) {
  Native.attr("LLVM_VERSION") = LLVM_VERSION_STRING;
  ModuleClass Module(Native, "Module");
  Module.def(py::init(&parse), py::arg("data"));
  Module.def("profile_unit",
             [](OwnedModule &Owned) { return py::bytes(describeForProfile(*Owned.IR)); });
  bindAnnotate(Module);
  bindGraphs(Module);
  bindLegality(Module);
  bindLinking(Native);
  bindSampling(Native);
}
