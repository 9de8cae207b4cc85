#include "ops/linalg/site.hpp"

#include <cstring>
#include <string>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/eval.hpp>

#include "exec/graph.hpp"
#include "exec/sharing.hpp"
#include "exec/view.hpp"
#include "ops/complex.hpp"

namespace phalanx::linalg {
namespace {

/// The host's threads share a batch of these sooner than a GPU's library goes through it.
constexpr std::int64_t kLargestSmall = 64;

Device choose(std::string_view op, Routine routine, const Array& stack) {
  const Device host("cpu");
  const bool is_at_home = has_routine(stack.device(), routine);
  if (is_at_home && !is_many_small(stack, kLargestSmall)) return stack.device();
  if (has_routine(host, routine)) return host;
  if (is_at_home) return stack.device();
  throw Unsupported(fmt::format("{} without LAPACK (install OpenBLAS)", op), stack.dtype(), stack.device());
}

/// Of a new array on the host, which is stored and kept in place.
const std::byte* address_of(const Array& x) {
  const exec::Lock lock(exec::view_of(x).context().mutex);
  return static_cast<const std::byte*>(exec::view_of(x).resolve().node->buffer.get());
}

}  // namespace

Array from_host(std::string_view op, Device device, const Array& dense, const std::function<void()>& finish) {
  eval(dense);
  const std::shared_ptr<void> kept = exec::keep_in_place(dense);
  const auto read = [dense, kept, finish, start = address_of(dense)](const core::Layout& layout,
                                                                     std::span<std::byte> out) {
    if (finish) finish();
    const std::size_t size = itemsize(dense.dtype());
    const core::Layout runs = layout.coalesced();
    const std::int64_t run = runs.rank() > 0 && runs.strides.back() == 1 ? runs.shape.back() : 1;
    const std::size_t bytes = static_cast<std::size_t>(run) * size;
    core::for_each_part(runs, run, [&](const core::Layout& part) {
      std::memcpy(out.data(), start + (static_cast<std::size_t>(part.offset) * size), bytes);
      out = out.subspan(bytes);
    });
  };
  // Once the copy is made, nothing holds the host's memory.
  return copy(exec::deferred(device, dense.dtype(), dense.shape(), read, fmt::format("{} by LAPACK", op)));
}

Site::Site(std::string_view op, Routine routine, const Array& stack)
    : op_(op), home_(stack.device()), device_(choose(op, routine, stack)) {}

Array Site::fetch(const Array& result) const {
  if (device_ == home_) return result;
  if (core::is_complex(result.dtype())) return ops::as_complex(fetch(ops::as_real(result)));
  return from_host(op_, home_, copy(result));
}

}  // namespace phalanx::linalg
