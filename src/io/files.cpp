// Loading and saving arrays.
#include <algorithm>
#include <bit>
#include <functional>
#include <memory>
#include <numeric>

#include <fmt/format.h>
#include <phalanx/errors.hpp>
#include <phalanx/io.hpp>
#include <phalanx/manipulation.hpp>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "exec/complex.hpp"
#include "exec/graph.hpp"
#include "exec/transfer.hpp"
#include "io/file_array.hpp"
#include "io/npy_header.hpp"
#include "io/safetensors_header.hpp"
#include "ops/operands.hpp"

namespace phalanx {
namespace {

static_assert(std::endian::native == std::endian::little, "the data of .safetensors is not swapped");

Array pending(io::FileArray data, const Shape& shape, Device device) {
  if (!exec::supports(device, data.dtype)) throw Unsupported("load", data.dtype, device);
  if (!core::is_complex(data.dtype)) return exec::deferred(device, data.dtype, shape, data);
  // Each part of a complex number has the byte order by itself.
  data.dtype = core::real_dtype(data.dtype);
  return exec::as_complex(exec::deferred(device, data.dtype, exec::with_parts(shape), data));
}

void write_file(const std::filesystem::path& path, const std::string& header,
                const std::vector<Array>& arrays) {
  core::OutputFile file(path);
  file.write(std::as_bytes(std::span(header)));
  for (const Array& array : arrays)
    exec::download_parts(array, [&](std::span<const std::byte> bytes) { file.write(bytes); });
  file.flush();
  file.commit();
}

}  // namespace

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
  return permute_dims(pending({file, header.data_offset, header.dtype, header.swapped}, header.shape,
                              ops::or_default(device)),
                      axes);
}

std::map<std::string, Array> load_safetensors(const std::filesystem::path& path,
                                              std::optional<Device> device) {
  const auto file = std::make_shared<const core::InputFile>(path);
  const std::vector<io::TensorEntry> entries = io::read_safetensors_header(*file);
  const Device target = ops::or_default(device);
  std::map<std::string, Array> arrays;
  for (const io::TensorEntry& entry : entries)
    arrays.emplace(entry.name, pending({file, entry.data_offset, entry.dtype, false}, entry.shape, target));
  return arrays;
}

void save(const std::filesystem::path& path, const Array& value) {
  if (io::has_safetensors_suffix(path))
    throw ValueError(
        fmt::format("save: '{}' holds arrays by name; pass a dict, or in C++ a map", path.native()));
  if (core::normalized(path.extension().native()) == ".npz") {
    throw ValueError(fmt::format("save: '{}' names a format that is not supported; use .npy or .safetensors",
                                 path.native()));
  }
  if (value.dtype() == DType::BFloat16) {
    throw TypeError(
        "save: the .npy format has no bfloat16; use .safetensors, or cast to float32, which loses nothing");
  }
  write_file(path, io::npy_header(value.dtype(), value.shape()), {value});
}

void save(const std::filesystem::path& path, const std::map<std::string, Array>& arrays) {
  if (!io::has_safetensors_suffix(path))
    throw ValueError(
        fmt::format("save: arrays by name need a path that ends in .safetensors, got '{}'", path.native()));
  std::vector<io::TensorEntry> entries;
  for (const auto& [name, array] : arrays) entries.push_back({name, array.dtype(), array.shape()});
  // With the widest elements first, each tensor is aligned for readers that map the file.
  std::ranges::stable_sort(entries, std::greater(),
                           [](const io::TensorEntry& entry) { return itemsize(entry.dtype); });
  std::vector<Array> ordered;
  for (const io::TensorEntry& entry : entries) ordered.push_back(arrays.at(entry.name));
  write_file(path, io::safetensors_header(entries), ordered);
}

}  // namespace phalanx
