// Checks a generator's calls, and deals out its stream to them.
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/manipulation.hpp>
#include <phalanx/random.hpp>

#include "core/shapes.hpp"
#include "exec/recording.hpp"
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

class Generator::Source : public std::enable_shared_from_this<Source> {
 public:
  Source(Device device, const State& state) : device_(device), state_(state) {}

  [[nodiscard]] Device device() const {
    const std::scoped_lock lock(mutex_);
    return device_;
  }

  [[nodiscard]] State state() const {
    if (is_closed_over()) exec::refuse_in_capture("reading the state of a generator from outside");
    const std::scoped_lock lock(mutex_);
    return state_;
  }

  void set(Device device, const State& state) {
    if (is_closed_over()) exec::refuse_in_capture("setting the state of a generator from outside");
    const std::scoped_lock lock(mutex_);
    device_ = device;
    state_ = state;
  }

  /// Takes the part of the stream for `count` values of so many `words`.
  [[nodiscard]] ops::Draw draw(Device device, std::int64_t count, int words) {
    const std::uint64_t blocks = blocks_for(count, words);
    if (!is_closed_over()) {
      const auto [seed, stream, start] = advance(blocks);
      return {device, count, seed, stream, start};
    }
    const auto [fed, earlier] = exec::Recording::current()->feed(
        device, this, blocks, std::bind_front(&Source::advance, shared_from_this()));
    return {device, count, Array(fed[0]), Array(fed[1]), fed[2] + (earlier * kWordsPerBlock)};
  }

 private:
  /// One that the captured function made itself would start afresh at each call, so its values are frozen.
  [[nodiscard]] bool is_closed_over() const {
    return exec::Recording::current() != nullptr && exec::Recording::current_id() != capture_;
  }

  /// Gives the seed, the stream, and the position of the first word of the `blocks`.
  exec::Feed::Words advance(std::uint64_t blocks) {
    const std::scoped_lock lock(mutex_);
    if (const std::uint64_t left = kBlocksInStream - state_.counter; blocks > left) {
      throw InvalidState(
          fmt::format("Generator: stream {} has {} blocks left, and this call takes {}; use another",
                      state_.stream, left, blocks));
    }
    return {state_.seed, state_.stream,
            std::exchange(state_.counter, state_.counter + blocks) * kWordsPerBlock};
  }

  const std::uint64_t capture_ = exec::Recording::current_id();
  mutable std::mutex mutex_;
  Device device_;
  State state_;
};

Generator::Generator(std::uint64_t seed, std::uint64_t stream, std::optional<Device> device)
    : source_(std::make_shared<Source>(ops::or_default(device), State{seed, stream, 0})) {}

Generator::Generator(const Generator& other)
    : source_(std::make_shared<Source>(other.device(), other.state())) {}

Generator& Generator::operator=(const Generator& other) {
  if (this != &other) source_->set(other.device(), other.state());
  return *this;
}

Array Generator::uniform(const Shape& shape, DType dtype) {
  const Device on = device();
  const DType real = core::real_dtype(dtype);
  const std::int64_t count = count_reals("uniform", shape, dtype, on);
  return arrange(ops::uniform_values(source_->draw(on, count, ops::uniform_words(real)), real), shape, dtype);
}

Array Generator::normal(const Shape& shape, DType dtype) {
  const Device on = device();
  const DType real = core::real_dtype(dtype);
  const std::int64_t count = count_reals("normal", shape, dtype, on);
  const ops::Draw draw = source_->draw(on, count, ops::normal_words(real));
  return arrange(ops::normal_values(draw, real, real == dtype ? 1 : 0.5), shape, dtype);
}

Array Generator::integers(Scalar low, Scalar high, const Shape& shape, DType dtype, bool endpoint) {
  // Wrapping in uint64 gives the right bits for every dtype.
  const auto last = check_range(low, high, dtype, endpoint).as<std::uint64_t>();
  const auto first = low.as<std::uint64_t>();
  core::check_shape("integers", shape);
  const std::int64_t count = core::element_count(shape);
  const Array values =
      ops::integer_values(source_->draw(device(), count, ops::kIntegerWords), last - first) + first;
  return reshape(astype(values, dtype, false), shape);
}

Device Generator::device() const { return source_->device(); }

State Generator::state() const { return source_->state(); }

void Generator::set_state(const State& state) {
  if (state.counter > kBlocksInStream)
    throw ValueError(
        fmt::format("Generator: the counter {} is past the end of a stream, 2**62", state.counter));
  source_->set(device(), state);
}

}  // namespace phalanx::random
