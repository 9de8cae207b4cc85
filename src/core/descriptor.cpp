#include "core/descriptor.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace phalanx::core {
namespace {

/// macOS refuses to read or write 2 GiB in one call.
constexpr std::size_t kLargestTransfer = std::size_t{1} << 30U;

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

int Descriptor::read(std::int64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(number_, out.data(), std::min(out.size(), kLargestTransfer), offset);
    if (count == 0) return kEnded;
    if (count < 0 && errno != EINTR) return errno;
    if (count < 0) continue;
    offset += count;
    out = out.subspan(static_cast<std::size_t>(count));
  }
  return 0;
}

int Descriptor::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), std::min(bytes.size(), kLargestTransfer));
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
  return 0;
}

#ifdef __APPLE__
std::timespec modified(const struct stat& status) { return status.st_mtimespec; }
#else
std::timespec modified(const struct stat& status) { return status.st_mtim; }
#endif

}  // namespace phalanx::core
