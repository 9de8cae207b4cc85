// Stands in for shm::Word. Each access is a step of the explorer, and is sequentially consistent.
#pragma once

#include <cstdint>
#include <utility>

#include "explorer.hpp"

namespace phalanx::dist::shm {

template <class T>
struct Word {
  [[nodiscard]] T load() const {
    return static_cast<T>(explore::access([&] { return static_cast<std::uint64_t>(value); }));
  }

  void store(T desired) {
    explore::access([&] {
      value = desired;
      return std::uint64_t{0};
    });
  }

  bool compare_exchange_strong(T& expected, T desired) {
    const auto found = static_cast<T>(explore::access([&] {
      const T before = value;
      if (before == expected) value = desired;
      return static_cast<std::uint64_t>(before);
    }));
    return std::exchange(expected, found) == found;
  }

  T value;
};

}  // namespace phalanx::dist::shm
