/// Sampling a command, and naming the addresses of its samples. irgraph/tools/hotspots calls it.

#include "../sampler/CodeFile.h"
#include "../sampler/Sampler.h"
#include "Native.h"

#include <pybind11/stl.h>

namespace py = pybind11;
using namespace llvm;

static py::bytes bytesOf(StringRef Text) { return {Text.data(), Text.size()}; }

static py::tuple sampleChild(pid_t Child, int Gate) {
  pcc::sampler::Recording Found = pcc::sampler::record(Child, Gate);
  if (Found.Refusal) {
    errno = Found.Refusal;
    PyErr_SetFromErrno(PyExc_OSError);
    throw py::error_already_set();
  }
  std::map<const pcc::sampler::Image *, py::bytes> Paths;
  for (const auto &[Path, File] : Found.Files)
    Paths[&File] = bytesOf(Path);
  py::list Samples;
  for (const pcc::sampler::Sample &Each : Found.Samples) {
    py::list Frames;
    for (auto [File, Address] : Each.Frames)
      Frames.append(py::make_tuple(Paths[File], Address));
    Samples.append(
        py::make_tuple(Each.Process, Each.Nanoseconds, Each.IsWaiting, py::tuple(Frames)));
  }
  return py::make_tuple(Found.Status, Samples);
}

static py::tuple readSymbols(const std::string &Path) {
  pcc::sampler::CodeFile File(Path);
  py::list Sources, Functions;
  for (StringRef Name : File.Sources)
    Sources.append(bytesOf(Name));
  for (const pcc::sampler::Symbol &Each : File.Functions)
    Functions.append(py::make_tuple(Each.Address, Each.Size, bytesOf(Each.Name),
                                    bytesOf(Each.Source), Each.IsWeak));
  return py::make_tuple(Sources, Functions);
}

static py::list sourcePlaces(const std::string &Path, const std::vector<uint64_t> &Addresses) {
  pcc::sampler::CodeFile File(Path);
  py::list Found;
  for (uint64_t Address : Addresses) {
    py::list Places;
    DIInliningInfo Chain = File.placesAt(Address);
    for (unsigned Level = 0; Level < Chain.getNumberOfFrames(); ++Level) {
      const DILineInfo &At = Chain.getFrame(Level);
      Places.append(py::make_tuple(bytesOf(At.FileName), At.Line, At.Column));
    }
    Found.append(Places);
  }
  return Found;
}

void pcc::bindSampling(py::module_ &Native) {
  Native.def("sample_child", sampleChild);
  Native.def("read_symbols", readSymbols);
  Native.def("source_places", sourcePlaces);
}
