#pragma once

#include "Addresses.h"

namespace pcc::peg {

/// The likely dependences of one loop or function, those of its callees included.
///
/// As in a profile, an access depends on the nearest one before it, not on all.
struct Dependences {
  struct Link {
    const Unit *Source, *Sink;
    Peg::Edge Shown;
  };
  struct Use {
    Peg::Role Role = Peg::Role::Plain;
    Peg::Relation Cells = Peg::Relation::Same;
    std::string Variable; ///< As the scope's own function names it, where it does.
  };

  std::vector<Link> Links;
  llvm::MapVector<const Reference *, Use> Uses;
  llvm::SetVector<const Body *> Callees;
  llvm::DenseMap<const Unit *, unsigned> Traits; ///< Those that depend on the scope.
  int64_t Trips = -1;
};

/// With a null loop, of the whole function.
Dependences findDependences(Program &Whole, const Body &Code, const llvm::Loop *Scope);

} // namespace pcc::peg
