// The library's way into the private parts of the public classes of `dist`.
#pragma once

#include <memory>
#include <utility>

#include <phalanx/manifest.hpp>

namespace phalanx::dist::detail {

struct Access {
  static Group group(std::shared_ptr<Communicator> communicator) { return Group(std::move(communicator)); }
  static Communicator& communicator(const Group& group) { return *group.communicator_; }
  static Route route(const Group& pair) { return Route(pair); }
  static const Group& pair(const Route& route) { return route.pair_; }
  static const Declarations& declarations(const Manifest& manifest) { return *manifest.declarations_; }
};

}  // namespace phalanx::dist::detail
