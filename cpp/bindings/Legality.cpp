#include "Legality/Legality.h"
#include "Effects/LibraryTable.h"
#include "Effects/Summaries.h"
#include "Native.h"
#include "Ordered/Survey.h"
#include "Tasks/Tasks.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/ScopedPrinter.h"

#include <pybind11/stl.h>

namespace py = pybind11;
using namespace llvm;

static py::object toPython(const json::Value &Tree) {
  return py::module_::import("json").attr("loads")(to_string(Tree));
}

static SmallVector<Function *> definitions(Module &IR, ArrayRef<std::string> Symbols) {
  SmallVector<Function *> Functions;
  for (const std::string &Symbol : Symbols)
    if (Function *F = IR.getFunction(Symbol); F && !F->isDeclaration())
      Functions.push_back(F);
  return Functions;
}

using Start = std::tuple<std::string, unsigned, unsigned>;

static auto among(const std::set<Start> &Starts) {
  return [&](const Function &F, const DILocation &At) {
    return Starts.contains({F.getName().str(), At.getLine(), At.getColumn()});
  };
}

void pcc::bindLegality(ModuleClass &Module) {
  Module.def_static("demangled", [](const std::string &Symbol) { return demangle(Symbol); });
  Module.def("keep_math_extensions", [](OwnedModule &Owned, const std::set<std::string> &Names) {
    keepMathExtensions(*Owned.IR, StringSet<>(from_range, Names));
  });
  Module.def("summaries", [](OwnedModule &Owned) { return summarise(*Owned.IR).save(); });
  Module.def(
      "conditional_verdicts",
      [](OwnedModule &Owned, const std::vector<std::string> &Symbols, const std::set<Start> &Starts,
         bool ReorderFloats, bool Promised) {
        return toPython(judgeLoopsOptimistically(*Owned.IR, definitions(*Owned.IR, Symbols),
                                                 ReorderFloats, among(Starts), Promised));
      },
      py::arg("functions"), py::arg("starts"), py::kw_only(), py::arg("fp_reductions"),
      py::arg("promised"));
  Module.def(
      "loop_diagnoses",
      [](OwnedModule &Owned, const std::vector<std::string> &Symbols, const std::set<Start> &Starts,
         bool ReorderFloats) {
        return toPython(diagnoseLoops(*Owned.IR, definitions(*Owned.IR, Symbols), ReorderFloats,
                                      among(Starts)));
      },
      py::arg("functions"), py::arg("starts"), py::kw_only(), py::arg("fp_reductions"));
  Module.def(
      "remedied_verdicts",
      [](OwnedModule &Owned, const std::vector<std::string> &Symbols, const std::set<Start> &Starts,
         bool ReorderFloats, bool Restricts) {
        return toPython(judgeLoopsAgain(*Owned.IR, definitions(*Owned.IR, Symbols), ReorderFloats,
                                        among(Starts), Restricts));
      },
      py::arg("functions"), py::arg("starts"), py::kw_only(), py::arg("fp_reductions"),
      py::arg("restricts"));
  Module.def(
      "loop_surveys",
      [](OwnedModule &Owned, const std::set<std::pair<unsigned, unsigned>> &Starts,
         bool HeedsBounds) {
        auto Wanted = [&](const DILocation &At) {
          return Starts.contains({At.getLine(), At.getColumn()});
        };
        return toPython(surveyLoops(*Owned.IR, Wanted, HeedsBounds));
      },
      py::arg("starts"), py::kw_only(), py::arg("heeds_bounds"));
  Module.def("recursion_surveys", [](OwnedModule &Owned, const std::set<int64_t> &Lines) {
    return toPython(surveyRecursions(*Owned.IR, Lines));
  });
  Module.def(
      "loop_verdicts",
      [](OwnedModule &Owned, const std::vector<std::string> &Symbols, bool ReorderFloats) {
        return toPython(judgeLoops(*Owned.IR, definitions(*Owned.IR, Symbols), ReorderFloats));
      },
      py::arg("functions"), py::kw_only(), py::arg("fp_reductions"));
}
