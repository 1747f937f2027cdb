/// The step between a link's objects and its linker. irgraph/driver/whole_program.py calls it.

#include "Linking/Linking.h"
#include "Native.h"

#include "llvm/Support/ScopedPrinter.h"

#include <pybind11/stl.h>

namespace py = pybind11;
using namespace llvm;
using namespace pcc::linking;

static py::tuple threadAcross(const std::vector<std::pair<std::string, bool>> &Paths,
                              const std::vector<std::string> &Wrapped, bool IsPlain, bool IsOpen,
                              bool Describes, const py::function &Load, const py::function &Store) {
  std::vector<Input> Given;
  Given.reserve(Paths.size());
  for (const auto &[Path, IsWhole] : Paths)
    Given.push_back({Path, IsWhole});
  auto Bytes = [](StringRef Text) { return py::bytes(Text.data(), Text.size()); };
  Result Found =
      threadAcrossFiles(Given, {Wrapped, IsPlain, IsOpen, Describes},
                        {[&](StringRef Key) { return Load(Bytes(Key)).cast<std::string>(); },
                         [&](StringRef Key, StringRef Entry) { Store(Bytes(Key), Bytes(Entry)); }});
  py::dict Substitutes;
  for (const auto &[Number, Object] : Found.Substitutes)
    Substitutes[py::int_(Number)] = Bytes(Object);
  return py::make_tuple(Substitutes, to_string(json::Value(std::move(Found.Files))));
}

void pcc::bindLinking(py::module_ &Native) { Native.def("thread_across_files", threadAcross); }
