// Loading and saving `.npy` files.
#include <algorithm>
#include <memory>
#include <numeric>

#include <fmt/format.h>
#include <phalanx/errors.hpp>
#include <phalanx/io.hpp>
#include <phalanx/manipulation.hpp>

#include "core/text.hpp"
#include "exec/graph.hpp"
#include "exec/transfer.hpp"
#include "io/file_array.hpp"
#include "io/npy_header.hpp"

namespace phalanx {

Array load(const std::filesystem::path& path, std::optional<Device> device) {
  const auto file = std::make_shared<const core::InputFile>(path);
  io::NpyHeader header = io::read_npy_header(*file);
  // Fortran order is the transpose in C order.
  std::vector<int> axes(header.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (header.fortran_order) {
    std::ranges::reverse(header.shape);
    std::ranges::reverse(axes);
  }
  const io::FileArray data{file, header.data_offset, header.dtype, header.swapped};
  return permute_dims(exec::deferred(device ? *device : default_device(), header.dtype, header.shape, data),
                      axes);
}

void save(const std::filesystem::path& path, const Array& value) {
  const std::string extension = core::normalized(path.extension().native());
  if (extension == ".safetensors" || extension == ".npz") {
    throw ValueError(fmt::format("save: '{}' names a format that is not supported; use .npy", path.native()));
  }
  if (value.dtype() == DType::BFloat16)
    throw TypeError(
        "save: the .npy format has no bfloat16; cast to float32 with astype, which loses nothing");
  core::OutputFile file(path);
  const std::string header = io::npy_header(value.dtype(), value.shape());
  file.write(std::as_bytes(std::span(header)));
  exec::download_parts(value, [&](std::span<const std::byte> bytes) { file.write(bytes); });
  file.flush();
  file.commit();
}

}  // namespace phalanx
