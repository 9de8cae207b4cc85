#include "dist/site.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/settings.hpp"
#include "dist/gpu/choice.hpp"
#include "exec/sharing.hpp"

namespace phalanx::dist {
namespace {

constexpr const char* kLinkVariable = "PHALANX_GPU_LINK";

// The bits of Site::links.
constexpr std::uint64_t kVendor = 0xff;
constexpr std::uint64_t kOnlyIpc = 0x100;
constexpr std::uint64_t kOnlyChannel = 0x200;

std::uint64_t hash(const std::string& text) { return XXH64(text.data(), text.size(), 0); }

// Containers share the kernel, but a driver's IPC does not work between them.
std::uint64_t host() {
  std::array<char, 256> name{};
  std::string boot;
  gethostname(name.data(), name.size() - 1);
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return hash(fmt::format("{} {} {}", name.data(), boot, geteuid()));
}

Site place_of(Device device) {
  static std::mutex mutex;
  static auto& known = *new std::map<const backend::Peers*, Site>;
  const backend::Peers& peers = gpu::peers_of(device);
  const std::scoped_lock lock(mutex);
  if (!known.contains(&peers))
    known.emplace(&peers, Site{host(), hash(peers.card()), static_cast<std::uint64_t>(device.accelerator())});
  return known.at(&peers);
}

}  // namespace

std::optional<Site> site_of(Device device) {
  backend::Interop* interop = exec::interop(device);
  if (interop == nullptr || interop->peers() == nullptr) return std::nullopt;
  const std::string wish = core::environment(kLinkVariable).value_or("auto");
  if (wish == "host") return std::nullopt;
  if (wish != "auto" && wish != "ipc" && wish != "nccl")
    throw ValueError(fmt::format("{} is '{}', and must be auto, nccl, ipc or host", kLinkVariable, wish));
  Site site = place_of(device);
  if (wish != "auto") site.links |= wish == "ipc" ? kOnlyIpc : kOnlyChannel;
  return site;
}

namespace gpu {

void Choice::give_up(Device device, const std::string& reason) const {
  if (is_forced)
    throw Unsupported(fmt::format("{}={}", kLinkVariable, link == Link::Ipc ? "ipc" : "nccl"), device,
                      reason);
}

Choice choose(std::span<const Site> sites) {
  std::uint64_t wishes = 0;
  bool one_vendor = true;
  std::set<std::pair<std::uint64_t, std::uint64_t>> cards;
  for (const Site& site : sites) {
    wishes |= site.links & ~kVendor;
    one_vendor &= ((site.links ^ sites.front().links) & kVendor) == 0;
    cards.emplace(site.host, site.card);
  }
  if (wishes == 0) {
    if (!one_vendor) return {};
    if (cards.size() == 1) return {Link::Ipc};
    return {cards.size() == sites.size() ? Link::Channel : Link::Host};
  }
  Choice forced{wishes == kOnlyIpc ? Link::Ipc : Link::Channel, true};
  if (wishes == (kOnlyIpc | kOnlyChannel)) {
    forced.obstacle = "some ranks ask for ipc, and some for nccl";
  } else if (!one_vendor) {
    forced.obstacle = "the ranks' GPUs are of different vendors";
  } else if (wishes == kOnlyIpc && cards.size() > 1) {
    forced.obstacle = "the ranks do not share one card";
  }
  return forced;
}

backend::Peers& peers_of(Device device) { return *exec::interop(device)->peers(); }

}  // namespace gpu
}  // namespace phalanx::dist
