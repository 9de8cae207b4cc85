// Random numbers. docs/random.md fixes how a seed becomes values.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <phalanx/array.hpp>

#pragma GCC visibility push(default)
namespace phalanx::random {

/// All that decides a generator's next values, on any device.
struct State {
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;
  std::uint64_t counter = 0;  ///< The blocks of 128 bits that have been used. A stream has 2^62.

  friend bool operator==(const State&, const State&) = default;
};

/// Philox4x32-10. The streams of a seed never overlap. A call takes its part of the stream at once, and gives
/// a pending array; one that refuses its arguments takes nothing. Thread-safe. A copy goes on by itself, with
/// the same values. A graph that closes over a generator draws from it at each replay.
class Generator {
 public:
  /// Without a device, it takes the one that is the default now.
  explicit Generator(std::uint64_t seed, std::uint64_t stream = 0, std::optional<Device> device = {});
  Generator(const Generator& other);
  Generator& operator=(const Generator& other);
  ~Generator() = default;

  /// Floats from 0 up to but not including 1, with the same bits on every device. Of a complex dtype, both
  /// parts are.
  [[nodiscard]] Array uniform(const Shape& shape, DType dtype = DType::Float32);

  /// With mean 0 and variance 1. Of a complex dtype, each part has half the variance.
  [[nodiscard]] Array normal(const Shape& shape, DType dtype = DType::Float32);

  /// From `low` up to `high`, which is included only with `endpoint`. They are the same on every device, and
  /// in every integer dtype, or bool, that holds the range.
  [[nodiscard]] Array integers(Scalar low, Scalar high, const Shape& shape, DType dtype = DType::Int64,
                               bool endpoint = false);

  [[nodiscard]] Device device() const;
  [[nodiscard]] State state() const;
  /// Throws ValueError if the counter is past the end of the stream.
  void set_state(const State& state);

 private:
  class [[gnu::visibility("hidden")]] Source;

  std::shared_ptr<Source> source_;  ///< Graphs that draw from it share this.
};

}  // namespace phalanx::random
#pragma GCC visibility pop
