/// Hands program execution graphs to Python as NumPy arrays.

#include "Columns.h"
#include "Native.h"

#include "Graphs/Peg/Peg.h"

#include "llvm/ADT/StringMap.h"

namespace py = pybind11;
using namespace llvm;
using namespace pcc;

static py::dict toArrays(const Peg &Graph) {
  using Node = Peg::Node;
  using Edge = Peg::Edge;
  using Access = Peg::Access;
  using Flow = std::pair<unsigned, unsigned>;
  py::list Texts;
  StringMap<size_t> Numbers;
  auto Text = [&](auto Field) {
    return [&, Field](const auto &Row) {
      auto [Known, IsNew] = Numbers.try_emplace(Row.*Field, Texts.size());
      if (IsNew)
        Texts.append(py::bytes(Row.*Field));
      return Known->second;
    };
  };
  std::vector<Flow> Lines;
  for (auto [Index, N] : enumerate(Graph.Nodes))
    for (unsigned Line : N.Lines)
      Lines.emplace_back(Index, Line);

  py::dict Arrays;
  Arrays["texts"] = Texts;
  Arrays["node_kind"] = column(Graph.Nodes, &Node::Kind);
  Arrays["node_symbol"] = column(Graph.Nodes, Text(&Node::Symbol));
  Arrays["node_function"] = column(Graph.Nodes, Text(&Node::Name));
  Arrays["node_file"] = column(Graph.Nodes, Text(&Node::File));
  Arrays["node_column"] = column(Graph.Nodes, &Node::Column);
  Arrays["node_path"] = column(Graph.Nodes, &Node::CriticalPath);
  Arrays["node_traits"] = column(Graph.Nodes, &Node::Traits);
  Arrays["node_depth"] = column(Graph.Nodes, &Node::Depth);
  Arrays["node_trips"] = column(Graph.Nodes, &Node::Trips);
  Arrays["line_node"] = column(Lines, &Flow::first);
  Arrays["line_number"] = column(Lines, &Flow::second);
  Arrays["edge_kind"] = column(Graph.Edges, &Edge::Kind);
  Arrays["edge_source"] = column(Graph.Edges, &Edge::Source);
  Arrays["edge_target"] = column(Graph.Edges, &Edge::Target);
  Arrays["edge_reach"] = column(Graph.Edges, &Edge::Extent);
  Arrays["edge_carrier"] = column(Graph.Edges, &Edge::Carrier);
  Arrays["edge_role"] = column(Graph.Edges, &Edge::Use);
  Arrays["edge_relation"] = column(Graph.Edges, &Edge::Cells);
  Arrays["edge_distance"] = column(Graph.Edges, &Edge::Distance);
  Arrays["edge_variable"] = column(Graph.Edges, Text(&Edge::Variable));
  Arrays["access_node"] = column(Graph.Accesses, &Access::Node);
  Arrays["access_line"] = column(Graph.Accesses, &Access::Line);
  Arrays["access_column"] = column(Graph.Accesses, &Access::Column);
  Arrays["access_writes"] = column(Graph.Accesses, &Access::Writes);
  Arrays["access_direct"] = column(Graph.Accesses, &Access::Direct);
  Arrays["access_role"] = column(Graph.Accesses, &Access::Use);
  Arrays["access_relation"] = column(Graph.Accesses, &Access::Cells);
  Arrays["access_variable"] = column(Graph.Accesses, Text(&Access::Variable));
  Arrays["statement_node"] = column(Graph.Statements, &Peg::Statement::Node);
  Arrays["statement_text"] = column(Graph.Statements, Text(&Peg::Statement::Text));
  Arrays["flow_source"] = column(Graph.Flows, &Flow::first);
  Arrays["flow_target"] = column(Graph.Flows, &Flow::second);
  return Arrays;
}

static PegBuilder &builderOf(OwnedModule &Owned) {
  if (!Owned.Pegs)
    Owned.Pegs = std::make_shared<PegBuilder>(*Owned.IR);
  return *Owned.Pegs;
}

static py::dict loopPeg(OwnedModule &Owned, const std::string &Symbol, unsigned Line,
                        unsigned Column) {
  Expected<Peg> Graph = builderOf(Owned).ofLoop(Symbol, Line, Column);
  if (!Graph)
    throw py::value_error(toString(Graph.takeError()));
  return toArrays(*Graph);
}

void pcc::bindPeg(ModuleClass &Module) {
  Module.def("module_peg",
             [](OwnedModule &Owned) { return toArrays(builderOf(Owned).ofModule()); });
  Module.def("loop_peg", &loopPeg, py::arg("function"), py::arg("line"), py::arg("column"));
}
