// What a manifest says, once it has been checked.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <phalanx/manifest.hpp>

namespace phalanx::dist::detail {

/// A group, or a route, whose members are its source and its destination, and whose operation is
/// SendReceive.
struct Declaration {
  std::string name;
  std::vector<int> members;  ///< At least one, all different and below the world's size.
  std::set<CommunicationOperation> operations;
  std::optional<std::set<DType>> dtypes;
  std::optional<std::int64_t> max_elements;  ///< Of the array that one rank passes.
};

/// Each list is sorted by name, and has no name twice.
struct Declarations {
  int world_size = 0;
  std::vector<Declaration> groups;
  std::vector<Declaration> routes;
};

}  // namespace phalanx::dist::detail
