#include "dist/header.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "dist/transport.hpp"

namespace phalanx::dist {
namespace {

constexpr int kAbsent = -1;

/// The extents follow it, and then any Site. So a small call fits one cache line with its payload.
struct Prefix {
  std::uint64_t sequence;
  std::int32_t root;
  std::int32_t axis;
  std::int16_t dtype;
  std::uint8_t ndim;
  Verb verb;
  Reduction reduction;
  bool failed;
  bool has_recv_counts : 1;
  bool has_site : 1;
  bool has_room : 1;
};

static_assert(sizeof(Prefix) % 8 == 0);
static_assert(sizeof(Prefix) + (kMaxRank * sizeof(std::int64_t)) + sizeof(Site) <= kMaxHeaderBytes);
static_assert(kMaxHeaderBytes + kMaxTextBytes + 64 < Transport::kHeaderRoom);

}  // namespace

std::size_t header_bytes(const Arguments& arguments) {
  return sizeof(Prefix) + arguments.shape.size_bytes() + (arguments.site != nullptr ? sizeof(Site) : 0);
}

void encode(const Header& header, std::span<std::byte> out) {
  const Arguments& arguments = header.arguments;
  new (out.data()) Prefix{
      .sequence = header.sequence,
      .root = arguments.root.value_or(kAbsent),
      .axis = arguments.axis.value_or(kAbsent),
      .dtype = static_cast<std::int16_t>(arguments.dtype ? static_cast<int>(*arguments.dtype) : kAbsent),
      .ndim = static_cast<std::uint8_t>(arguments.shape.size()),
      .verb = header.verb,
      .reduction = arguments.reduction,
      .failed = header.failed,
      .has_recv_counts = arguments.has_recv_counts,
      .has_site = arguments.site != nullptr,
      .has_room = arguments.has_room,
  };
  auto* next = reinterpret_cast<std::int64_t*>(out.data() + sizeof(Prefix));
  for (const std::int64_t extent : arguments.shape) *next++ = extent;
  if (arguments.site != nullptr) std::memcpy(next, arguments.site, sizeof(Site));
}

void decode(std::span<const std::byte> bytes, Message& message) {
  const auto& prefix = *reinterpret_cast<const Prefix*>(bytes.data());
  const auto unless_absent = [](int value) { return value != kAbsent ? std::optional(value) : std::nullopt; };
  Header& header = message.header;
  header.sequence = prefix.sequence;
  header.verb = prefix.verb;
  header.failed = prefix.failed;
  Arguments& arguments = header.arguments;
  arguments.root = unless_absent(prefix.root);
  arguments.axis = unless_absent(prefix.axis);
  arguments.dtype = prefix.dtype != kAbsent ? std::optional(static_cast<DType>(prefix.dtype)) : std::nullopt;
  arguments.reduction = prefix.reduction;
  arguments.has_recv_counts = prefix.has_recv_counts;
  arguments.has_room = prefix.has_room;
  const auto* extents = reinterpret_cast<const std::int64_t*>(&prefix + 1);
  arguments.shape = {extents, prefix.ndim};
  arguments.site = prefix.has_site ? reinterpret_cast<const Site*>(extents + prefix.ndim) : nullptr;
  message.payload = bytes.subspan(header_bytes(arguments));
}

Message decode(std::span<const std::byte> bytes) {
  Message message;
  decode(bytes, message);
  return message;
}

std::size_t Arguments::bytes(std::size_t first_axis) const {
  std::size_t total = itemsize(dtype.value());
  for (const std::int64_t extent : shape.subspan(first_axis)) total *= static_cast<std::size_t>(extent);
  return total;
}

std::span<const std::byte> text_payload(std::string_view text) {
  const auto continues = [&](std::size_t i) {
    return (static_cast<unsigned char>(text[i]) & 0xC0U) == 0x80U;
  };
  std::size_t length = std::min(text.size(), kMaxTextBytes);
  while (length > 0 && length < text.size() && continues(length)) --length;
  return std::as_bytes(std::span(text.data(), length));
}

std::string_view payload_text(std::span<const std::byte> payload) {
  return {reinterpret_cast<const char*>(payload.data()), payload.size()};
}

}  // namespace phalanx::dist
