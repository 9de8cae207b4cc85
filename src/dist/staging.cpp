#include "dist/staging.hpp"

#include <phalanx/creation.hpp>

#include "core/shapes.hpp"
#include "dist/stretch.hpp"
#include "exec/transfer.hpp"
#include "exec/view.hpp"

namespace phalanx::dist {

void Staging::use(const Array& x) {
  x_ = &x;
  use(exec::view_of(x).context());
}

void Staging::use(Device device) { use(exec::context(device)); }

void Staging::use(exec::Context& context) {
  holds_.use(context);
  holds_.set_path("host memory");
  has_room_ = context.traits.host_memory && context.pool.budget() == 0;
  if (!context.traits.host_memory) site_ = site_of(context.device);
}

Arguments Staging::arguments() const {
  Arguments arguments{.has_room = has_room_, .site = site_ ? &*site_ : nullptr};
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
  if (result_ && result_->shape() == shape) return;
  core::check_shape("the result", shape);
  std::byte* host = holds_.hold_result(result_, dtype, shape);
  output_ = piece_of(result(), host, true);
}

Piece Staging::output_at(const Array& place) { return piece_of(place, nullptr, false); }

void Staging::ArrayStage::read(std::size_t offset, std::span<std::byte> out) {
  attempts_.attempt([&] {
    for_each_block(array_, {offset, out.size()}, [&](const Array& block, std::size_t done) {
      block.copy_to(out.subspan(done, block.nbytes()));
    });
  });
}

void Staging::ArrayStage::write(std::size_t offset, std::span<const std::byte> bytes) {
  attempts_.attempt([&] {
    constexpr std::size_t kUnit = backend::Backend::kCopyUnit;
    const std::size_t end = offset + bytes.size();
    if (is_whole_result_ && offset % kUnit == 0 && (end % kUnit == 0 || end == array_.nbytes()))
      return exec::upload(array_, offset, bytes);
    // This takes as much device memory again as `bytes` while it runs.
    for_each_block(array_, {offset, bytes.size()}, [&](const Array& block, std::size_t done) {
      block.assign(
          asarray(bytes.subspan(done, block.nbytes()), block.dtype(), block.shape(), block.device()));
    });
  });
}

}  // namespace phalanx::dist
