#include "dist/site.hpp"

#include <unistd.h>

#include <array>
#include <fstream>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include "core/hash.hpp"
#include "dist/gpu/choice.hpp"
#include "exec/sharing.hpp"

namespace phalanx::dist {
namespace {

std::uint64_t hash(const std::string& text) { return core::hash64(std::as_bytes(std::span(text))); }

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
    known.emplace(&peers, Site{host(), hash(peers.card()), static_cast<std::uint32_t>(device.accelerator())});
  return known.at(&peers);
}

}  // namespace

std::optional<Site> site_of(Device device) {
  backend::Interop* interop = exec::interop(device);
  if (interop == nullptr || interop->peers() == nullptr) return std::nullopt;
  const Wish wish = gpu::link_setting();
  if (wish == Wish::Host) return std::nullopt;
  Site site = place_of(device);
  site.wish = wish;
  return site;
}

}  // namespace phalanx::dist
