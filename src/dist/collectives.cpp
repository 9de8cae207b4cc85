// A group's calls that move arrays.
#include <algorithm>
#include <functional>
#include <limits>

#include <fmt/format.h>
#include <phalanx/creation.hpp>
#include <phalanx/dist.hpp>
#include <phalanx/eval.hpp>

#include "core/shapes.hpp"
#include "dist/call.hpp"
#include "dist/communicator.hpp"
#include "dist/staging.hpp"
#include "dist/sum.hpp"

namespace phalanx::dist {
namespace {

/// Declares `arguments`, with the elements of `x` if they can ride along. Otherwise it starts computing them.
void offer(Call& call, const Array& x, const Arguments& arguments) {
  if (call.rides_along(x.nbytes())) {
    x.copy_to(call.declare(arguments, x.nbytes()));
  } else {
    eval(x);
    call.keep(x);
    call.declare(arguments);
  }
}

/// For each member, the view of the result that its array fills, or nothing if it sends none.
using Places = std::vector<std::optional<Array>>;

/// Finishes a call whose result has a size that only the headers tell. `lay_out` reserves that result.
void collect(Call& call, std::span<const Message> messages, const std::optional<Array>& own,
             const std::function<Places()>& lay_out) {
  Places places;
  std::vector<std::size_t> outstanding(messages.size());
  call.attempt([&] {
    places = lay_out();
    for (std::size_t member = 0; member < places.size(); ++member) {
      const std::optional<Array>& place = places[member];
      if (!place) continue;
      call.keep(*place);
      write_bytes(*place, 0, messages[member].payload);
      outstanding[member] = place->nbytes() - messages[member].payload.size();
    }
  });
  call.confirm();
  if (std::ranges::max(outstanding) == 0) return;
  call.gather(
      outstanding, [&](std::size_t offset, auto out) { read_bytes(own.value(), offset, out); },
      [&](int member, std::size_t offset, auto bytes) {
        write_bytes(places[member].value(), offset, bytes);
      });
  call.confirm();
}

Shape joined_shape(std::span<const Message> messages, int axis) {
  Shape shape = messages.front().header.arguments.shape;
  for (const Message& message : messages.subspan(1)) {
    const std::int64_t length = message.header.arguments.shape[axis];
    if (length > std::numeric_limits<std::int64_t>::max() - shape[axis]) {
      throw ValueError(
          fmt::format("all_gather_uneven: the joined length of axis {} overflows 64 bits", axis));
    }
    shape[axis] += length;
  }
  return shape;
}

}  // namespace

Array Group::all_reduce_sum(const Array& x) const {
  std::optional<Array> result;
  communicator_->run(CommunicationOperation::AllReduceSum, [&](Call& call) {
    call.attempt([&] {
      offer(call, x, {.dtype = x.dtype(), .shape = x.shape()});
      result.emplace(reserve(x.shape(), x.dtype(), x.device()));
      if (!call.rides_along(x.nbytes())) call.keep(*result);
    });
    const auto messages = call.open();
    if (!call.rides_along(x.nbytes())) {
      call.sum(
          x.dtype(), x.nbytes(), [&](std::size_t offset, auto out) { read_bytes(x, offset, out); },
          [&](std::size_t offset, auto bytes) { write_bytes(result.value(), offset, bytes); });
      call.confirm();
      return;
    }
    // The total takes the very memory that was reserved, so no second round has to confirm that it fits.
    call.attempt([&] {
      std::vector<std::byte> total(x.nbytes());
      sum_in_order(x.dtype(), size(), [&](int member) { return messages[member].payload.data(); }, total);
      result.reset();
      result.emplace(asarray(total, x.dtype(), x.shape(), x.device()));
    });
  });
  return result.value();
}

Array Group::all_gather_uneven(const Array& x, int axis) const {
  std::optional<Array> result;
  communicator_->run(CommunicationOperation::AllGatherUneven, [&](Call& call) {
    call.attempt([&] {
      axis = static_cast<int>(core::normalize_axis("all_gather_uneven", axis, x.shape().size()));
      offer(call, x, {.dtype = x.dtype(), .shape = x.shape(), .uneven_axis = axis});
    });
    const auto messages = call.open();
    collect(call, messages, x, [&] {
      const Array& joined = result.emplace(reserve(joined_shape(messages, axis), x.dtype(), x.device()));
      Places places;
      std::vector<Index> subscript(axis + 1, Slice{});
      for (std::int64_t start = 0; const Message& message : messages) {
        const std::int64_t stop = start + message.header.arguments.shape[axis];
        subscript.back() = Slice{start, stop};
        places.emplace_back(joined[subscript]);
        start = stop;
      }
      return places;
    });
  });
  return result.value();
}

Array Group::broadcast(const std::optional<Array>& x, int root) const {
  std::optional<Array> result;
  communicator_->run(CommunicationOperation::Broadcast, [&](Call& call) {
    call.attempt([&] {
      if (root < 0 || root >= size()) {
        throw ValueError(fmt::format("broadcast: root {} is not a rank of this group of {}", root, size()));
      }
      if (x && rank() == root) {
        offer(call, *x, {.dtype = x->dtype(), .shape = x->shape(), .root = root});
      } else if (x) {
        call.declare({.dtype = x->dtype(), .shape = x->shape(), .root = root});
      } else if (rank() == root) {
        throw ValueError(fmt::format("broadcast: rank {} is the root, so it must pass an array", root));
      } else {
        call.declare({.root = root});
      }
    });
    const auto messages = call.open();
    collect(call, messages, x, [&] {
      const Arguments& sent = messages[root].header.arguments;
      Places places(size());
      places[root].emplace(
          result.emplace(reserve(sent.shape, sent.dtype.value(), x ? x->device() : default_device())));
      return places;
    });
  });
  return result.value();
}

}  // namespace phalanx::dist
