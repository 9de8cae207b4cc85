// The names of operations, verbs and reductions.
#include <algorithm>
#include <array>
#include <cstddef>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <phalanx/dist.hpp>

#include "core/text.hpp"
#include "dist/verb.hpp"

namespace phalanx::dist {
namespace {

// In the order of the enumeration.
constexpr std::array kNames{"all_reduce_sum", "all_gather_even", "all_gather_uneven", "variable_all_to_all",
                            "send_receive",   "broadcast",       "barrier",           "failure_agreement"};

constexpr std::array kReductions{"sum", "min", "max", "prod"};

template <class Enum, std::size_t N>
Enum parse_name(std::string_view text, const std::array<const char*, N>& names, const char* what) {
  const auto found = std::ranges::find(names, core::normalized(text));
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  throw ValueError(fmt::format("'{}' is not a {}; the names are {}", text, what, fmt::join(names, ", ")));
}

struct VerbRow {
  const char* name;
  std::optional<CommunicationOperation> operation;
};

using enum CommunicationOperation;
// In the order of Verb.
constexpr auto kVerbs = std::to_array<VerbRow>({
    {"all_reduce_sum", AllReduceSum},
    {"all_reduce", AllReduceSum},
    {"reduce_scatter_sum", AllReduceSum},
    {"all_gather_even", AllGatherEven},
    {"all_gather_uneven", AllGatherUneven},
    {"variable_all_to_all", VariableAllToAll},
    {"send", SendReceive},
    {"receive", SendReceive},
    {"send_receive", SendReceive},
    {"broadcast", Broadcast},
    {"barrier", Barrier},
    {"failure_agreement", FailureAgreement},
    {"phase", FailureAgreement},
    {"the end of a phase", FailureAgreement},
    {"subgroup", std::nullopt},
    {"apply", std::nullopt},
});
static_assert(kVerbs.size() == static_cast<std::size_t>(Verb::Apply) + 1);

}  // namespace

const char* name_of(Verb verb) { return kVerbs.at(static_cast<std::size_t>(verb)).name; }

std::optional<CommunicationOperation> operation_of(Verb verb) {
  return kVerbs.at(static_cast<std::size_t>(verb)).operation;
}

std::string to_string(Reduction reduction) { return kReductions.at(static_cast<std::size_t>(reduction)); }

Reduction parse_reduction(std::string_view text) {
  return parse_name<Reduction>(text, kReductions, "reduction");
}

std::string to_string(CommunicationOperation operation) {
  return kNames.at(static_cast<std::size_t>(operation));
}

CommunicationOperation parse_communication_operation(std::string_view text) {
  return parse_name<CommunicationOperation>(text, kNames, "communication operation");
}

}  // namespace phalanx::dist
