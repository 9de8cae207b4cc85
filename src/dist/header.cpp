#include "dist/header.hpp"

#include <algorithm>
#include <cstring>

#include "dist/transport.hpp"

namespace phalanx::dist {
namespace {

constexpr std::int16_t kAbsent = -1;

/// The extents follow it, so a small call fits one cache line with its payload.
struct Prefix {
  std::uint64_t sequence;
  std::int32_t root;
  std::int16_t uneven_axis;
  std::int16_t dtype;
  std::uint32_t ndim;
  std::uint16_t operation;
  std::uint16_t failed;
};

static_assert(sizeof(Prefix) % 8 == 0);
static_assert(sizeof(Prefix) + (kMaxRank * sizeof(std::int64_t)) <= kMaxHeaderBytes);
static_assert(kMaxHeaderBytes + kMaxTextBytes < Transport::kMinMessageBytes);

}  // namespace

std::size_t header_bytes(const Arguments& arguments) {
  return sizeof(Prefix) + (arguments.shape.size() * sizeof(std::int64_t));
}

void encode(const Header& header, std::span<std::byte> out) {
  const Arguments& arguments = header.arguments;
  const Prefix prefix{
      .sequence = header.sequence,
      .root = arguments.root.value_or(kAbsent),
      .uneven_axis = static_cast<std::int16_t>(arguments.uneven_axis.value_or(kAbsent)),
      .dtype = arguments.dtype ? static_cast<std::int16_t>(*arguments.dtype) : kAbsent,
      .ndim = static_cast<std::uint32_t>(arguments.shape.size()),
      .operation = static_cast<std::uint16_t>(header.operation),
      .failed = static_cast<std::uint16_t>(header.failed),
  };
  std::memcpy(out.data(), &prefix, sizeof prefix);
  std::memcpy(out.data() + sizeof prefix, arguments.shape.begin(), prefix.ndim * sizeof(std::int64_t));
}

Message decode(std::span<const std::byte> bytes) {
  Prefix prefix{};
  std::memcpy(&prefix, bytes.data(), sizeof prefix);
  Header header{prefix.sequence, static_cast<CommunicationOperation>(prefix.operation), prefix.failed != 0};
  Arguments& arguments = header.arguments;
  if (prefix.root != kAbsent) arguments.root = prefix.root;
  if (prefix.uneven_axis != kAbsent) arguments.uneven_axis = prefix.uneven_axis;
  if (prefix.dtype != kAbsent) arguments.dtype = static_cast<DType>(prefix.dtype);
  const auto* extents = reinterpret_cast<const std::int64_t*>(bytes.data() + sizeof prefix);
  arguments.shape = Shape(extents, extents + prefix.ndim);
  return {header, bytes.subspan(header_bytes(arguments))};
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
