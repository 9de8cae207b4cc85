#include "backend/plain_host_link.hpp"

#include <cstdlib>

#include "core/system.hpp"

namespace phalanx::backend {
namespace {

/// The system promises memory that it does not have, and kills the process later. Asking what is free costs
/// as much as a small copy, so one answer covers this much more.
constexpr std::size_t kAheadBytes = 16 << 20;

class PlainHostLink final : public HostLink {
 public:
  explicit PlainHostLink(Backend& backend) : backend_(backend) {}

  std::byte* allocate_host(std::size_t bytes) override {
    if (bytes <= known_free_) {
      known_free_ -= bytes;
    } else {
      const std::size_t free = core::host_memory().free_bytes;
      if (free < kAheadBytes || bytes > free - kAheadBytes) return nullptr;
      known_free_ = kAheadBytes;
    }
    return static_cast<std::byte*>(std::malloc(bytes));
  }

  void free_host(std::byte* memory) noexcept override { std::free(memory); }

  Mark mark() override { return kNow; }

  Mark evict(std::byte* host, Handle block, std::size_t bytes, Mark /*last_use*/, bool is_there) override {
    if (!is_there) backend_.download({host, bytes}, block, 0);
    return kNow;
  }

  void restore(Handle block, const std::byte* host, std::size_t bytes, Mark /*filled*/) override {
    backend_.upload(block, 0, {host, bytes});
  }

  void claim(Handle /*block*/, std::size_t /*bytes*/) override {}
  void await(Mark /*filled*/) override {}

 private:
  Backend& backend_;
  std::size_t known_free_ = 0;
};

}  // namespace

std::unique_ptr<HostLink> plain_host_link(Backend& backend) {
  return std::make_unique<PlainHostLink>(backend);
}

}  // namespace phalanx::backend
