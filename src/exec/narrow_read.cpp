#include "exec/narrow_read.hpp"

#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "core/halves.hpp"
#include "core/shapes.hpp"
#include "exec/locked.hpp"
#include "exec/recording.hpp"
#include "exec/view.hpp"

namespace phalanx::exec {
namespace {

constexpr std::int64_t kElementsAtOnce = 1 << 17;

/// `From` is float, or the bits of the other half.
template <core::Half To, class From>
void read_as(const Outside& outside, const core::Layout& layout, std::span<std::byte> out) {
  using Other = std::conditional_t<std::same_as<To, Float16>, BFloat16, Float16>;
  std::vector<From> values;
  core::for_each_part(layout, kElementsAtOnce, [&](const core::Layout& part) {
    values.resize(static_cast<std::size_t>(core::element_count(part.shape)));
    outside(part, std::as_writable_bytes(std::span(values)));
    std::byte* next = out.data();
    for (const From value : values) {
      std::uint16_t bits = 0;
      if constexpr (std::same_as<From, float>) {
        bits = core::round_to_half<To>(value);
      } else {
        bits = core::round_to_half<To>(core::half_to_float<Other>(value));
      }
      std::memcpy(next, &bits, sizeof bits);
      next += sizeof bits;
    }
    out = out.subspan(values.size() * sizeof(std::uint16_t));
  });
}

template <core::Half To>
ReadFunction reader(std::shared_ptr<const Outside> outside, DType from) {
  const auto read = from == DType::Float32 ? read_as<To, float> : read_as<To, std::uint16_t>;
  return [read, outside = std::move(outside)](const core::Layout& layout, std::span<std::byte> out) {
    read(*outside, layout, out);
  };
}

}  // namespace

std::optional<Array> narrow_read(const Array& x, DType dtype) {
  const View& view = view_of(x);
  const DType from = x.dtype();
  if (view.source() == nullptr || !core::is_half(dtype) || from == dtype ||
      (from != DType::Float32 && !core::is_half(from)) || Recording::current() != nullptr)
    return std::nullopt;
  Context& on = view.context();
  return locked(on, [&]() -> std::optional<Array> {
    const Window window = view.resolve();
    const Node& piece = *window.node;
    if (piece.kind != Node::Kind::Read || !is_whole(window) || piece.bytes() <= on.pool.headroom() / 4)
      return std::nullopt;
    const NodePtr node = make_node(Node::Kind::Read, dtype, x.shape());
    node->place = std::make_unique<core::Layout>(*piece.place);
    node->read = std::make_shared<const Outside>(Outside{
        dtype == DType::Float16 ? reader<Float16>(piece.read, from) : reader<BFloat16>(piece.read, from),
        piece.read->origin});
    return make_array(on, node->whole());
  });
}

}  // namespace phalanx::exec
