#include <array>
#include <cstddef>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <phalanx/dist.hpp>

#include "core/text.hpp"

namespace phalanx::dist {
namespace {

// In the order of the enumeration.
constexpr std::array kNames{"all_reduce_sum", "all_gather_even", "all_gather_uneven", "variable_all_to_all",
                            "send_receive",   "broadcast",       "barrier",           "failure_agreement"};

}  // namespace

std::string to_string(CommunicationOperation operation) {
  return kNames.at(static_cast<std::size_t>(operation));
}

CommunicationOperation parse_communication_operation(std::string_view text) {
  const std::string name = core::normalized(text);
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (name == kNames.at(i)) return static_cast<CommunicationOperation>(i);
  }
  throw ValueError(
      fmt::format("'{}' is not a communication operation; the names are {}", text, fmt::join(kNames, ", ")));
}

}  // namespace phalanx::dist
