#include "dist/staging.hpp"

#include <algorithm>
#include <cstdint>

#include <phalanx/creation.hpp>

#include "core/shapes.hpp"
#include "exec/transfer.hpp"
#include "exec/view.hpp"

namespace phalanx::dist {
namespace {

/// Covers `bytes`, which stand for those of `x` from `offset` on, with at most two views for each axis.
/// Flattening `x` instead would copy all of it unless it is contiguous.
template <class Byte, class Visit>
void for_each_block(const Array& x, std::size_t offset, std::span<Byte> bytes, const Visit& visit) {
  if (bytes.empty()) return;
  if (bytes.size() == x.nbytes()) return visit(x, bytes);
  const std::size_t row_bytes = x.nbytes() / static_cast<std::size_t>(x.shape()[0]);
  while (!bytes.empty()) {
    const auto row = static_cast<std::int64_t>(offset / row_bytes);
    const std::size_t into_row = offset % row_bytes;
    const std::size_t whole_rows = into_row == 0 ? bytes.size() / row_bytes : 0;
    const std::size_t taken =
        whole_rows > 0 ? whole_rows * row_bytes : std::min(bytes.size(), row_bytes - into_row);
    if (whole_rows > 0) {
      visit(x[Slice{row, row + static_cast<std::int64_t>(whole_rows)}], bytes.first(taken));
    } else {
      for_each_block(x[row], into_row, bytes.first(taken), visit);
    }
    offset += taken;
    bytes = bytes.subspan(taken);
  }
}

}  // namespace

Staging::Staging(Attempts& attempts, const Array& x) : Staging(attempts, &x, exec::view_of(x).context()) {}

Staging::Staging(Attempts& attempts, Device device) : Staging(attempts, nullptr, exec::context(device)) {}

Staging::Staging(Attempts& attempts, const Array* x, exec::Context& context)
    : attempts_(attempts),
      x_(x),
      site_(context.traits.host_memory ? std::nullopt : site_of(context.device)),
      holds_(context) {
  holds_.set_path("host memory");
}

Arguments Staging::arguments() const {
  Arguments arguments{.site = site_ ? &*site_ : nullptr};
  if (x_ == nullptr) return arguments;
  arguments.dtype = x_->dtype();
  arguments.shape = {x_->shape().begin(), x_->shape().end()};
  return arguments;
}

Piece Staging::piece_of(const Array& array, std::byte* host, bool is_whole_result) {
  if (host != nullptr) return {array.nbytes(), host};
  return {array.nbytes(), nullptr, &stages_.emplace_front(attempts_, array, is_whole_result)};
}

void Staging::hold_input() { input_ = piece_of(*x_, holds_.hold_input(*x_), false); }

void Staging::reserve(DType dtype, const Shape& shape) {
  core::check_shape("the result", shape);
  std::byte* host = holds_.hold_result(result_, dtype, shape);
  output_ = piece_of(result(), host, true);
}

Piece Staging::output_at(const Array& place) { return piece_of(place, nullptr, false); }

void Staging::ArrayStage::read(std::size_t offset, std::span<std::byte> out) {
  attempts_.attempt([&] {
    for_each_block(array_, offset, out,
                   [](const Array& block, std::span<std::byte> part) { block.copy_to(part); });
  });
}

void Staging::ArrayStage::write(std::size_t offset, std::span<const std::byte> bytes) {
  attempts_.attempt([&] {
    constexpr std::size_t kUnit = backend::Backend::kCopyUnit;
    const std::size_t end = offset + bytes.size();
    if (is_whole_result_ && offset % kUnit == 0 && (end % kUnit == 0 || end == array_.nbytes()))
      return exec::upload(array_, offset, bytes);
    // This takes as much device memory again as `bytes` while it runs.
    for_each_block(array_, offset, bytes, [](const Array& block, std::span<const std::byte> part) {
      block.assign(asarray(part, block.dtype(), block.shape(), block.device()));
    });
  });
}

}  // namespace phalanx::dist
