// Checks a generator's calls, and deals out its stream to them.
#include <string>
#include <string_view>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/manipulation.hpp>
#include <phalanx/random.hpp>

#include "core/shapes.hpp"
#include "ops/complex.hpp"
#include "ops/operands.hpp"
#include "ops/random/distributions.hpp"

namespace phalanx::random {
namespace {

constexpr int kWordsPerBlock = 4;
/// The position of each word fits 64 bits.
constexpr std::uint64_t kBlocksInStream = std::uint64_t{1} << 62U;

std::uint64_t blocks_for(std::int64_t count, int words) {
  return static_cast<std::uint64_t>(core::ceil_div(count * words, kWordsPerBlock));
}

ops::Draw draw(Device device, std::int64_t count, const State& from) {
  return {device, count, from.seed, from.stream, from.counter * kWordsPerBlock};
}

/// The real numbers in an array of floats.
std::int64_t count_reals(std::string_view op, const Shape& shape, DType dtype, Device device) {
  if (!core::is_inexact(dtype))
    throw TypeError(fmt::format("{}: {} is not a floating-point dtype", op, to_string(dtype)));
  if (!exec::supports(device, dtype)) throw Unsupported(std::string(op), dtype, device);
  core::check_shape(op, shape);
  const std::int64_t count = core::element_count(shape) * (core::is_complex(dtype) ? 2 : 1);
  core::check_shape(op, {count});
  return count;
}

Array arrange(const Array& reals, const Shape& shape, DType dtype) {
  if (!core::is_complex(dtype)) return reshape(reals, shape);
  return reshape(ops::as_complex(reshape(reals, {reals.size() / 2, 2})), shape);
}

bool is_negative(Scalar number) { return number.as<double>() < 0; }

bool is_less(Scalar a, Scalar b) {
  return is_negative(a) != is_negative(b) ? is_negative(a) : a.as<std::uint64_t>() < b.as<std::uint64_t>();
}

/// Gives the largest value of the range.
Scalar check_range(Scalar low, Scalar high, DType dtype, bool endpoint) {
  if (core::is_inexact(dtype))
    throw TypeError(fmt::format("integers: {} is not an integer dtype", to_string(dtype)));
  for (const Scalar bound : {low, high}) {
    if (!bound.is_integer() && !bound.is_bool())
      throw TypeError(fmt::format("integers: the bound {} is not an integer", core::number_text(bound)));
  }
  const auto refusal = [&](const std::string& problem) {
    return ValueError(fmt::format("integers: the range [{}, {}{} {}", core::number_text(low),
                                  core::number_text(high), endpoint ? ']' : ')', problem));
  };
  if (endpoint ? is_less(high, low) : !is_less(low, high)) throw refusal("is empty");
  Scalar last = high;
  if (!endpoint) last = is_less(0, high) ? Scalar(high.as<std::uint64_t>() - 1) : high.as<std::int64_t>() - 1;
  const bool fits = dtype == DType::Bool ? !is_negative(low) && is_less(last, 2)
                                         : core::fits(low, dtype) && core::fits(last, dtype);
  if (!fits) throw refusal("does not fit " + to_string(dtype));
  return last;
}

}  // namespace

Generator::Generator(std::uint64_t seed, std::uint64_t stream, std::optional<Device> device)
    : device_(ops::or_default(device)), state_{seed, stream, 0} {}

Generator::Generator(const Generator& other) : device_(other.device()), state_(other.state()) {}

Generator& Generator::operator=(const Generator& other) {
  if (this == &other) return *this;
  const std::scoped_lock lock(mutex_, other.mutex_);
  device_ = other.device_;
  state_ = other.state_;
  return *this;
}

Array Generator::uniform(const Shape& shape, DType dtype) {
  const Device on = device();
  const DType real = core::real_dtype(dtype);
  const std::int64_t count = count_reals("uniform", shape, dtype, on);
  const State from = advance(blocks_for(count, ops::uniform_words(real)));
  return arrange(ops::uniform_values(draw(on, count, from), real), shape, dtype);
}

Array Generator::normal(const Shape& shape, DType dtype) {
  const Device on = device();
  const DType real = core::real_dtype(dtype);
  const std::int64_t count = count_reals("normal", shape, dtype, on);
  const State from = advance(blocks_for(count, ops::normal_words(real)));
  return arrange(ops::normal_values(draw(on, count, from), real, real == dtype ? 1 : 0.5), shape, dtype);
}

Array Generator::integers(Scalar low, Scalar high, const Shape& shape, DType dtype, bool endpoint) {
  // Wrapping in uint64 gives the right bits for every dtype.
  const auto last = check_range(low, high, dtype, endpoint).as<std::uint64_t>();
  const auto first = low.as<std::uint64_t>();
  core::check_shape("integers", shape);
  const std::int64_t count = core::element_count(shape);
  const State from = advance(blocks_for(count, ops::kIntegerWords));
  const Array values = ops::integer_values(draw(device(), count, from), last - first) + first;
  return reshape(astype(values, dtype, false), shape);
}

Device Generator::device() const {
  const std::scoped_lock lock(mutex_);
  return device_;
}

State Generator::state() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

void Generator::set_state(const State& state) {
  if (state.counter > kBlocksInStream)
    throw ValueError(
        fmt::format("Generator: the counter {} is past the end of a stream, 2**62", state.counter));
  const std::scoped_lock lock(mutex_);
  state_ = state;
}

State Generator::advance(std::uint64_t blocks) {
  const std::scoped_lock lock(mutex_);
  const State before = state_;
  if (const std::uint64_t left = kBlocksInStream - before.counter; blocks > left) {
    throw InvalidState(
        fmt::format("Generator: stream {} has {} blocks left, and this call takes {}; use another",
                    before.stream, left, blocks));
  }
  state_.counter += blocks;
  return before;
}

}  // namespace phalanx::random
