// An open file of the operating system.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <span>
#include <utility>

namespace phalanx::core {

/// Owns a file descriptor, or a negative number for none.
class Descriptor {
 public:
  /// What `read` returns for a file that is too short.
  static constexpr int kEnded = -1;

  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }
  [[nodiscard]] int release() { return std::exchange(number_, -1); }

  /// Each moves all the bytes and returns 0, or returns the system's error number.
  [[nodiscard]] int read(std::int64_t offset, std::span<std::byte> out) const;
  [[nodiscard]] int write(std::span<const std::byte> bytes) const;

 private:
  int number_;
};

/// When a file was last written.
[[nodiscard]] std::timespec modified(const struct stat& status);

}  // namespace phalanx::core
