#include "Legality/Legality.h"
#include "Native.h"

#include <pybind11/stl.h>

namespace py = pybind11;
using namespace llvm;

static py::object toPython(const json::Value &Tree) {
  switch (Tree.kind()) {
  case json::Value::Null:
    return py::none();
  case json::Value::Boolean:
    return py::cast(*Tree.getAsBoolean());
  case json::Value::Number:
    return Tree.getAsInteger() ? py::cast(*Tree.getAsInteger()) : py::cast(*Tree.getAsNumber());
  case json::Value::String:
    return py::cast(Tree.getAsString()->str());
  case json::Value::Array: {
    py::list Items;
    for (const json::Value &Item : *Tree.getAsArray())
      Items.append(toPython(Item));
    return Items;
  }
  case json::Value::Object:
    break;
  }
  py::dict Fields;
  for (const auto &[Key, Item] : *Tree.getAsObject())
    Fields[py::cast(Key.str())] = toPython(Item);
  return Fields;
}

void pcc::bindLegality(ModuleClass &Module) {
  Module.def(
      "loop_verdicts",
      [](OwnedModule &Owned, const std::vector<std::string> &Symbols, bool ReorderFloats) {
        SmallVector<Function *> Functions;
        for (const std::string &Symbol : Symbols)
          if (Function *F = Owned.IR->getFunction(Symbol); F && !F->isDeclaration())
            Functions.push_back(F);
        return toPython(judgeLoops(*Owned.IR, Functions, ReorderFloats));
      },
      py::arg("functions"), py::kw_only(), py::arg("fp_reductions"));
}
