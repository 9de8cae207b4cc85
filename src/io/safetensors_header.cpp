#include "io/safetensors_header.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <phalanx/errors.hpp>

#include "core/shapes.hpp"
#include "core/text.hpp"
#include "io/header_text.hpp"
#include "io/type_codes.hpp"

namespace phalanx::io {
namespace {

using Json = nlohmann::json;

constexpr int kLengthBytes = 8;
/// The safetensors package has the same limit.
constexpr std::uint64_t kLongestHeader = 100'000'000;
constexpr std::string_view kMetadata = "__metadata__";

/// Such as "F32".
std::optional<std::string> type_code(DType dtype) {
  if (dtype == DType::Complex128) return std::nullopt;
  if (dtype == DType::Bool) return "BOOL";
  if (dtype == DType::BFloat16) return "BF16";
  return fmt::format("{}{}", static_cast<char>(std::toupper(kind_letter(dtype))), 8 * itemsize(dtype));
}

struct Listed {
  std::string name;
  std::optional<DType> dtype;
  std::optional<Shape> shape;
  std::optional<Shape> offsets;

  [[nodiscard]] std::string title() const { return fmt::format("its tensor '{}'", excerpt(name)); }
};

/// Takes the JSON parser's events. No tree is built, so a bad header is refused at its first fault, and its
/// nesting costs no stack.
class Reader final : public nlohmann::json_sax<Json> {
 public:
  explicit Reader(const std::string& path) : path_(path) {}

  [[nodiscard]] std::vector<Listed> tensors() && { return std::move(tensors_); }

  bool start_object(std::size_t /*size*/) override {
    return step(At::Start, At::Names) || step(At::Metadata, At::Notes) || step(At::Tensor, At::Fields) ||
           skip(1);
  }

  bool end_object() override {
    if (at_ == At::Fields && !(tensor().dtype && tensor().shape && tensor().offsets))
      fail(tensor().title() + " lacks one of dtype, shape and data_offsets");
    return at_ == At::Names || step(At::Notes, At::Names) || step(At::Fields, At::Names) || skip(-1);
  }

  bool key(std::string& text) override {
    if (at_ == At::Names) {
      begin_entry(text);
    } else if (at_ == At::Fields) {
      begin_field(text);
    }
    return true;
  }

  bool string(std::string& text) override {
    if (!step(At::Dtype, At::Fields)) return at_ == At::Notes || skip(0);
    tensor().dtype = dtype_with(text, type_code);
    if (!tensor().dtype)
      fail(fmt::format("{} has the dtype '{}', which is not supported", tensor().title(), excerpt(text)));
    return true;
  }

  bool number_unsigned(std::uint64_t number) override {
    if (at_ != At::Numbers || !std::in_range<std::int64_t>(number)) return skip(0);
    if (list_->size() == kMaxRank)
      fail(fmt::format("{} has a list longer than the limit of {} axes", tensor().title(), kMaxRank));
    list_->push_back(static_cast<std::int64_t>(number));
    return true;
  }

  bool start_array(std::size_t /*size*/) override { return step(At::List, At::Numbers) || skip(1); }
  bool end_array() override { return step(At::Numbers, At::Fields) || skip(-1); }
  bool null() override { return step(At::Metadata, At::Names) || skip(0); }
  bool boolean(bool /*value*/) override { return skip(0); }
  bool number_integer(std::int64_t /*number*/) override { return skip(0); }
  bool number_float(double /*number*/, const std::string& /*text*/) override { return skip(0); }
  bool binary(Json::binary_t& /*bytes*/) override { return skip(0); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    fail(fmt::format("its header is not valid JSON, at byte {} of it", position));
  }

 private:
  /// What comes next.
  enum class At : std::uint8_t {
    Start,
    Names,
    Metadata,
    Notes,
    Tensor,
    Fields,
    Dtype,
    List,
    Numbers,
    Unknown
  };

  [[noreturn]] void fail(std::string cause) const { throw FormatError(path_, std::move(cause)); }
  Listed& tensor() { return tensors_.back(); }

  bool step(At from, At to) {
    if (at_ != from) return false;
    at_ = to;
    return true;
  }

  /// A value has no meaning here. That is allowed only in a field that we do not know, as the package does.
  bool skip(int nesting) {
    if (at_ == At::Start) fail("its header is not a JSON object");
    if (at_ == At::Metadata || at_ == At::Notes) fail("its metadata is not a map of strings");
    if (at_ != At::Unknown) fail(tensor().title() + " is malformed");
    unknown_depth_ += nesting;
    if (unknown_depth_ == 0) at_ = At::Fields;
    return true;
  }

  void begin_entry(const std::string& name) {
    if (!names_.insert(name).second) fail(fmt::format("its header has the name '{}' twice", excerpt(name)));
    at_ = name == kMetadata ? At::Metadata : At::Tensor;
    if (at_ == At::Tensor) tensors_.emplace_back().name = name;
  }

  void begin_field(const std::string& field) {
    std::optional<Shape>* list = field == "shape"          ? &tensor().shape
                                 : field == "data_offsets" ? &tensor().offsets
                                                           : nullptr;
    if (list != nullptr ? list->has_value() : field == "dtype" && tensor().dtype)
      fail(fmt::format("{} has its {} twice", tensor().title(), field));
    if (list != nullptr) list_ = &list->emplace();
    at_ = list != nullptr ? At::List : field == "dtype" ? At::Dtype : At::Unknown;
  }

  const std::string& path_;
  At at_ = At::Start;
  int unknown_depth_ = 0;
  Shape* list_ = nullptr;
  std::set<std::string> names_;
  std::vector<Listed> tensors_;
};

/// Each has as many bytes as its shape needs.
std::vector<Listed> parse(const core::InputFile& file, const std::string& text) {
  // The JSON parser would take it for the end.
  if (text.find('\0') != std::string::npos) throw FormatError(file.path(), "its header has a null character");
  Reader reader(file.path());
  Json::sax_parse(text, &reader);
  std::vector<Listed> tensors = std::move(reader).tensors();
  for (const Listed& tensor : tensors) {
    const Shape& offsets = *tensor.offsets;
    const std::uint64_t bytes = checked_bytes(file, tensor.title(), *tensor.dtype, *tensor.shape);
    if (offsets.size() == 2 && std::cmp_equal(offsets[1] - offsets[0], bytes)) continue;
    throw FormatError(file.path(), fmt::format("{} of {} {} needs {} bytes, and has the data_offsets {}",
                                               tensor.title(), to_string(*tensor.dtype),
                                               to_string(*tensor.shape), bytes, to_string(offsets)));
  }
  return tensors;
}

std::vector<const Listed*> in_order_of_data(const std::vector<Listed>& tensors) {
  std::vector<const Listed*> order;
  for (const Listed& tensor : tensors) order.push_back(&tensor);
  std::ranges::sort(order, {}, [](const Listed* tensor) {
    return std::pair((*tensor->offsets)[0], (*tensor->offsets)[1]);
  });
  return order;
}

}  // namespace

bool has_safetensors_suffix(const std::filesystem::path& path) {
  return core::normalized(path.native()).ends_with(".safetensors");
}

std::vector<TensorEntry> read_safetensors_header(const core::InputFile& file) {
  const auto fail = [&](std::string cause) { return FormatError(file.path(), std::move(cause)); };
  if (file.size() < kLengthBytes) refuse_format(file, ".safetensors");
  const std::uint64_t length = read_little_endian(file, 0, kLengthBytes);
  if (length > kLongestHeader) {
    if (file.size() == kLengthBytes || length >> 56U != 0 || read_text(file, kLengthBytes, 1) != "{")
      refuse_format(file, ".safetensors");
    throw fail(fmt::format("its header of {} bytes is past the limit of {}", length, kLongestHeader));
  }
  const std::int64_t start = kLengthBytes + static_cast<std::int64_t>(length);
  const std::int64_t available = file.size() - start;
  std::vector<TensorEntry> entries;
  std::int64_t end = 0;
  const std::vector<Listed> tensors = parse(file, read_text(file, kLengthBytes, start - kLengthBytes));
  for (const Listed* tensor : in_order_of_data(tensors)) {
    const Shape& offsets = *tensor->offsets;
    if (offsets[0] != end) {
      throw fail(fmt::format(
          "{} starts at {}, and the data before it ends at {}; tensors may not overlap or leave gaps",
          tensor->title(), offsets[0], end));
    }
    end = offsets[1];
    if (end > available) {
      throw fail(fmt::format("it is truncated: {} ends at {}, and it has {} bytes of data", tensor->title(),
                             end, available));
    }
    entries.push_back({tensor->name, *tensor->dtype, *tensor->shape, start + offsets[0]});
  }
  if (end != available) throw fail(fmt::format("it has {} bytes after its last tensor", available - end));
  return entries;
}

std::string safetensors_header(const std::vector<TensorEntry>& entries) {
  Json header = Json::object();
  std::uint64_t end = 0;
  for (const auto& [name, dtype, shape, unused] : entries) {
    const std::optional<std::string> code = type_code(dtype);
    if (!code) {
      throw TypeError(fmt::format(
          "save: the .safetensors format has no {}, which '{}' is; save its real and imag, or use .npy",
          to_string(dtype), excerpt(name)));
    }
    if (name == kMetadata)
      throw ValueError(fmt::format("save: the .safetensors format reserves the name {}", name));
    const std::uint64_t begin = end;
    end += static_cast<std::uint64_t>(core::element_count(shape)) * itemsize(dtype);
    header[name] = {{"dtype", *code},
                    {"shape", std::vector<std::int64_t>(shape.begin(), shape.end())},
                    {"data_offsets", {begin, end}}};
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const Json::type_error&) {
    throw ValueError("save: the names in a .safetensors file must be UTF-8");
  }
  text.resize(static_cast<std::size_t>(core::round_up(std::ssize(text), 8)), ' ');
  if (text.size() > kLongestHeader) {
    throw ValueError(
        fmt::format("save: a header of {} bytes is past the limit of {}; save fewer arrays in each file",
                    text.size(), kLongestHeader));
  }
  std::string length;
  for (int i = 0; i < kLengthBytes; ++i) length.push_back(static_cast<char>(text.size() >> (8 * i)));
  return length + text;
}

}  // namespace phalanx::io
