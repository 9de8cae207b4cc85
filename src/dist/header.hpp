// The message with which a rank says what it is calling, and its form on the wire.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include <phalanx/dist.hpp>

#include "dist/site.hpp"
#include "dist/verb.hpp"

namespace phalanx::dist {

/// What a rank passed to a call, but for the elements.
struct Arguments {
  std::optional<DType> dtype = std::nullopt;  ///< Nothing if there is no array.
  std::span<const std::int64_t> shape = {};   ///< It points into an array or a message.
  std::optional<int> root = std::nullopt;
  std::optional<int> axis = std::nullopt;
  Reduction reduction = Reduction::Sum;
  bool has_recv_counts = false;
  bool has_room = false;       ///< A small result is as sure to fit as the protocol's own memory.
  const Site* site = nullptr;  ///< Of the rank's input and result.

  [[nodiscard]] Shape own_shape() const { return {shape.begin(), shape.end()}; }
  /// Of the array, or of one index of the axes before `first_axis`.
  [[nodiscard]] std::size_t bytes(std::size_t first_axis = 0) const;
};

struct Header {
  std::uint64_t sequence = 0;  ///< Counts the group's collective calls from 1.
  Verb verb{};
  bool failed = false;  ///< If so, the payload is the error's message.
  Arguments arguments = {};
};

struct Message {
  Header header;
  std::span<const std::byte> payload;
};

/// No header is longer than this.
inline constexpr std::size_t kMaxHeaderBytes = 512;

/// Where the payload starts after a header with `arguments`. It is a multiple of 8.
[[nodiscard]] std::size_t header_bytes(const Arguments& arguments);

/// Writes the first `header_bytes(header.arguments)` bytes of `out`.
void encode(const Header& header, std::span<std::byte> out);

/// The result points into `bytes`.
void decode(std::span<const std::byte> bytes, Message& message);
[[nodiscard]] Message decode(std::span<const std::byte> bytes);

/// Text in a payload is cut to this length.
inline constexpr std::size_t kMaxTextBytes = 4096;

/// The longest start of `text` that a payload takes and that splits no UTF-8 character.
[[nodiscard]] std::span<const std::byte> text_payload(std::string_view text);

[[nodiscard]] std::string_view payload_text(std::span<const std::byte> payload);

}  // namespace phalanx::dist
