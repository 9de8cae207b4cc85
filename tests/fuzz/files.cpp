// libFuzzer's entry for the readers of both file formats. scripts/fuzz builds and runs it.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <phalanx/errors.hpp>

#include "core/shapes.hpp"
#include "io/file_array.hpp"
#include "io/npy_header.hpp"
#include "io/safetensors_header.hpp"

namespace phalanx::io {
namespace {

using File = std::shared_ptr<const core::InputFile>;

void require(bool holds) {
  if (!holds) std::abort();
}

/// Each call replaces the contents of the one file.
File file_with(const std::string& contents) {
  static const int descriptor = memfd_create("input", 0);
  require(ftruncate(descriptor, 0) == 0 &&
          pwrite(descriptor, contents.data(), contents.size(), 0) == std::ssize(contents));
  return std::make_shared<const core::InputFile>("/proc/self/fd/" + std::to_string(descriptor));
}

/// What a header promises must be there. Gives it as bytes.
std::string read_data(const FileArray& data, const Shape& shape) {
  const auto bytes = static_cast<std::uint64_t>(core::element_count(shape)) * itemsize(data.dtype);
  require(bytes <= static_cast<std::uint64_t>(data.file->size() - data.offset));
  std::string text(bytes, '\0');
  if (bytes > 0) data(core::Layout::dense(shape), std::as_writable_bytes(std::span(text)));
  return text;
}

template <class Read>
auto unless_refused(const Read& read, const File& file) -> std::optional<decltype(read(*file))> {
  try {
    return read(*file);
  } catch (const FormatError& error) {
    require(!error.cause.empty() && error.cause.size() < 2000);
    require(std::ranges::all_of(error.cause, [](char c) { return c >= ' ' && c <= '~'; }));
    return std::nullopt;
  }
}

// Whatever a reader accepts, the writer must be able to say again. An exception from here on is a finding.
void try_npy(const std::string& input) {
  const File file = file_with(input);
  const auto header = unless_refused(read_npy_header, file);
  if (!header) return;
  const std::string data =
      read_data({file, header->data_offset, header->dtype, header->swapped}, header->shape);
  const NpyHeader again = read_npy_header(*file_with(npy_header(header->dtype, header->shape) + data));
  require(again.dtype == header->dtype && again.shape == header->shape);
}

void try_safetensors(const std::string& input) {
  const File file = file_with(input);
  const auto entries = unless_refused(read_safetensors_header, file);
  if (!entries) return;
  std::string data;
  for (const TensorEntry& entry : *entries)
    data += read_data({file, entry.data_offset, entry.dtype, false}, entry.shape);
  const std::vector<TensorEntry> again =
      read_safetensors_header(*file_with(safetensors_header(*entries) + data));
  require(std::is_permutation(again.begin(), again.end(), entries->begin(), entries->end(),
                              [](const TensorEntry& a, const TensorEntry& b) {
                                return a.name == b.name && a.dtype == b.dtype && a.shape == b.shape;
                              }));
}

}  // namespace
}  // namespace phalanx::io

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string input(data, data + size);
  phalanx::io::try_npy(input);
  phalanx::io::try_safetensors(input);
  // Few mutations keep a header's length right, so the input also serves as the bare text of each header.
  const auto length = [&](int bytes) {
    std::string digits;
    for (int i = 0; i < bytes; ++i) digits.push_back(static_cast<char>(std::uint64_t{size} >> (8 * i)));
    return digits;
  };
  const std::string values(24, '\2');
  phalanx::io::try_npy(std::string("\x93NUMPY\2\0", 8) + length(4) + input + values);
  phalanx::io::try_safetensors(length(8) + input + values);
  return 0;
}
