// The kinds of call that ranks can make, which are finer than the operations of a manifest.
#pragma once

#include <cstdint>
#include <optional>

#include <phalanx/dist.hpp>

namespace phalanx::dist {

enum class Verb : std::uint8_t {
  AllReduceSum,
  AllReduce,  ///< With another reduction.
  ReduceScatterSum,
  AllGatherEven,
  AllGatherUneven,
  VariableAllToAll,
  Send,
  Receive,
  SendReceive,
  Broadcast,
  Barrier,
  Agree,
  BeginPhase,
  EndPhase,
  Subgroup,
  Apply,
};

/// As messages spell it.
[[nodiscard]] const char* name_of(Verb verb);

/// What a manifest must declare to allow it, if anything.
[[nodiscard]] std::optional<CommunicationOperation> operation_of(Verb verb);

}  // namespace phalanx::dist
