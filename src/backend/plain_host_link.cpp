#include "backend/plain_host_link.hpp"

#include <cstdlib>

#include "backend/host_room.hpp"

namespace phalanx::backend {
namespace {

class PlainHostLink final : public HostLink {
 public:
  explicit PlainHostLink(Backend& backend) : backend_(backend) {}

  std::byte* allocate_host(std::size_t bytes) override {
    return room_.take(bytes) ? static_cast<std::byte*>(std::malloc(bytes)) : nullptr;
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
  HostRoom room_;
};

}  // namespace

std::unique_ptr<HostLink> plain_host_link(Backend& backend) {
  return std::make_unique<PlainHostLink>(backend);
}

}  // namespace phalanx::backend
