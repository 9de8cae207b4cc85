#include "dist/gpu/choice.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/settings.hpp"
#include "exec/sharing.hpp"

namespace phalanx::dist::gpu {
namespace {

constexpr const char* kLinkVariable = "PHALANX_GPU_LINK";

}  // namespace

Wish link_setting() {
  const auto wish = core::choice_setting(kLinkVariable, {"auto", "nccl", "ipc", "host"}).value_or("auto");
  if (wish == "auto") return Wish::Auto;
  if (wish == "host") return Wish::Host;
  return wish == "ipc" ? Wish::Ipc : Wish::Channel;
}

void Choice::give_up(Device device, const std::string& reason) const {
  if (is_forced)
    throw Unsupported(fmt::format("{}={}", kLinkVariable, link == Link::Ipc ? "ipc" : "nccl"), device,
                      reason);
}

Choice choose(std::span<const Site> sites) {
  const bool wants_ipc = std::ranges::count(sites, Wish::Ipc, &Site::wish) > 0;
  const bool wants_channel = std::ranges::count(sites, Wish::Channel, &Site::wish) > 0;
  const bool one_vendor = std::ranges::count(sites, sites.front().vendor, &Site::vendor) == std::ssize(sites);
  std::set<std::pair<std::uint64_t, std::uint64_t>> cards;
  for (const Site& site : sites) cards.emplace(site.host, site.card);
  if (!wants_ipc && !wants_channel) {
    if (!one_vendor) return {};
    if (cards.size() == 1) return {Link::Ipc};
    return {cards.size() == sites.size() ? Link::Channel : Link::Host};
  }
  Choice forced{wants_channel ? Link::Channel : Link::Ipc, true};
  if (wants_ipc && wants_channel) {
    forced.obstacle = "some ranks ask for ipc, and some for nccl";
  } else if (!one_vendor) {
    forced.obstacle = "the ranks' GPUs are of different vendors";
  } else if (wants_ipc && cards.size() > 1) {
    forced.obstacle = "the ranks do not share one card";
  }
  return forced;
}

backend::Peers& peers_of(Device device) { return *exec::interop(device)->peers(); }

}  // namespace phalanx::dist::gpu
