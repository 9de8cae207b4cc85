// The collectives that give every rank the arrays of others.
#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "core/shapes.hpp"
#include "dist/collective.hpp"
#include "ops/slicing.hpp"

namespace phalanx::dist {
namespace {

Shape joined_shape(std::span<const Message> messages, int axis) {
  Shape shape = messages.front().header.arguments.own_shape();
  for (const Message& message : messages.subspan(1)) {
    const std::int64_t length = message.header.arguments.shape[axis];
    if (length > std::numeric_limits<std::int64_t>::max() - shape[axis])
      throw ValueError(fmt::format("all_gather: the joined length of axis {} overflows 64 bits", axis));
    shape[axis] += length;
  }
  return shape;
}

/// Where the members' arrays go in the result.
class Places {
 public:
  /// They are joined along `axis`, or with a `root`, there is only its array.
  Places(Staging& staging, std::optional<int> axis, std::optional<int> root)
      : staging_(staging), axis_(axis), root_(root) {}

  [[nodiscard]] bool sends(int member) const { return !root_ || member == root_; }

  /// Calls `visit(member, piece, view)` for each that sends. `view` makes the array of that piece.
  template <class Visit>
  void each(std::span<const Message> messages, const Visit& visit) const {
    if (root_) return visit(*root_, staging_.output(), [&] { return staging_.result(); });
    const int axis = axis_.value();
    const Shape& shape = staging_.result().shape();
    const bool is_dense = std::all_of(shape.begin(), shape.begin() + axis, [](auto n) { return n == 1; });
    std::int64_t start = 0;
    std::size_t offset = 0;
    for (int member = 0; std::cmp_less(member, messages.size()); ++member) {
      const Arguments& sent = messages[member].header.arguments;
      const std::size_t bytes = sent.bytes();
      const auto view = [&] {
        return ops::slice_along(staging_.result(), static_cast<std::size_t>(axis),
                                {start, start + sent.shape[axis]});
      };
      if (bytes > 0)
        visit(member, is_dense ? staging_.output().part(offset, bytes) : staging_.output_at(view()), view);
      start += sent.shape[axis];
      offset += bytes;
    }
  }

 private:
  Staging& staging_;
  std::optional<int> axis_;
  std::optional<int> root_;
};

/// Fills the result, once an attempt has reserved it.
void collect(detail::Communicator& group, Call& call, Staging& staging, std::span<const Message> messages,
             const Places& places, const Array* own) {
  const auto is_large = [&](int member) {
    return places.sends(member) && !call.rides_along(messages[member].header.arguments.bytes());
  };
  bool any_large = false;
  bool any_data = false;
  for (int member = 0; member < call.size(); ++member) {
    any_large |= is_large(member);
    any_data |= !messages[member].payload.empty();
  }
  const std::vector<Site> sites = any_large ? sites_of(messages) : std::vector<Site>();
  std::vector<Piece> pieces(any_large ? messages.size() : 0);
  std::vector<std::optional<Array>> views(sites.size());
  call.attempt([&] {
    places.each(messages, [&](int member, const Piece& piece, const auto& view) {
      if (!is_large(member)) return piece.write(0, messages[member].payload);
      pieces[member] = piece;
      if (!views.empty()) views[member].emplace(view());
    });
  });
  // Arrays without elements can have lengths whose sum is refused.
  if (any_large || !any_data || !all_have_room(messages)) call.confirm();
  if (!any_large) return;

  const bool sends = pieces[call.rank()].bytes > 0;
  const char* path =
      sites.empty() ? nullptr
                    : group.links().gather(call, sites, sends ? std::optional(*own) : std::nullopt, views);
  if (path == nullptr) call.transport().gather(sends ? staging.input() : Piece(), pieces, group);
  staging.set_path(path);
  call.confirm();
}

Array all_gather(detail::Communicator& group, Verb verb, const Array& x, int axis) {
  return run_collective(group, verb, [&](Call& call, Staging& staging) {
    call.attempt([&] {
      group.rules().check(verb, x);
      axis = static_cast<int>(core::normalize_axis(name_of(verb), axis, x.shape().size()));
      staging.use(x);
      Arguments arguments = staging.arguments();
      arguments.axis = axis;
      offer(call, staging, arguments);
      guess_result(call, staging, x, axis, group.last_length());
    });
    const auto messages = call.open();
    call.attempt([&] {
      const Shape shape = joined_shape(messages, axis);
      group.last_length() = shape[axis];
      staging.reserve(x.dtype(), shape);
    });
    collect(group, call, staging, messages, {staging, axis, std::nullopt}, &x);
  });
}

}  // namespace

Array Group::all_gather_even(const Array& x, int axis) const {
  return all_gather(*communicator_, Verb::AllGatherEven, x, axis);
}

Array Group::all_gather_uneven(const Array& x, int axis) const {
  return all_gather(*communicator_, Verb::AllGatherUneven, x, axis);
}

Array Group::broadcast(const std::optional<Array>& x, int root) const {
  return run_collective(*communicator_, Verb::Broadcast, [&](Call& call, Staging& staging) {
    call.attempt([&] {
      if (root < 0 || root >= size())
        throw ValueError(fmt::format("broadcast: root {} is not a rank of this group of {}", root, size()));
      if (!x && rank() == root)
        throw ValueError(fmt::format("broadcast: rank {} is the root, so it must pass an array", root));
      if (x) communicator_->rules().check(Verb::Broadcast, *x);
      x ? staging.use(*x) : staging.use(default_device());
      Arguments arguments = staging.arguments();
      arguments.root = root;
      if (rank() == root) return void(offer(call, staging, arguments));
      call.declare(arguments);
    });
    const auto messages = call.open();
    const Arguments& sent = messages[root].header.arguments;
    call.attempt([&] { staging.reserve(sent.dtype.value(), sent.own_shape()); });
    collect(*communicator_, call, staging, messages, {staging, std::nullopt, root}, x ? &*x : nullptr);
  });
}

}  // namespace phalanx::dist
