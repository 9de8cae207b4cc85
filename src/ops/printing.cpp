// Arrays as text, laid out as NumPy does.
#include <algorithm>
#include <cmath>
#include <locale>
#include <ostream>
#include <sstream>

#include <fmt/format.h>
#include <phalanx/array.hpp>

#include "core/dtypes.hpp"
#include "core/halves.hpp"

namespace phalanx {
namespace {

/// An array with more elements than this shows only the ends of its long axes.
constexpr std::int64_t kMostShown = 1000;
constexpr std::int64_t kEdge = 3;
constexpr std::size_t kLineWidth = 75;
constexpr std::string_view kPrefix = "Array(";

/// The fewest digits that read back as the same half.
template <core::Half T>
std::string shortest_text(T value) {
  const auto exact = static_cast<float>(value);
  for (int digits = 1; digits <= 5 && std::isfinite(exact); ++digits) {
    const std::string text = fmt::format("{:.{}g}", exact, digits);
    double rounded = 0;
    std::istringstream in(text);
    in.imbue(std::locale::classic());
    if (in >> rounded && T(rounded).bits == value.bits) return fmt::to_string(rounded);
  }
  return fmt::to_string(exact);
}

template <class T>
std::string shortest_text(T value) {
  return fmt::to_string(+value);
}

template <class T>
std::string number_text(T value) {
  if constexpr (std::is_same_v<T, bool>) return value ? "True" : "False";
  std::string text = shortest_text(value);
  if (!std::is_integral_v<T> && text.find_first_of(".en") == std::string::npos) text += '.';
  return text == "-nan" ? "nan" : text;
}

template <class T>
std::string number_text(std::complex<T> value) {
  const std::string imaginary = number_text(value.imag());
  return number_text(value.real()) + (imaginary.starts_with('-') ? "" : "+") + imaginary + 'j';
}

class Printer {
 public:
  explicit Printer(const Array& x) : shape_(x.shape()), cuts_(x.size() > kMostShown), text_(kPrefix) {
    read(x, 0);
    for (const std::string& cell : cells_) width_ = std::max(width_, cell.size());
    print(0);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  [[nodiscard]] bool is_cut(std::size_t axis) const { return cuts_ && shape_[axis] > 2 * kEdge; }
  [[nodiscard]] std::int64_t shown(std::size_t axis) const { return is_cut(axis) ? 2 * kEdge : shape_[axis]; }

  void read_all(const Array& block) {
    const auto read_as = [&]<class T>(T) {
      for (const T value : block.to_vector<T>()) cells_.push_back(number_text(value));
    };
    if (block.dtype() == DType::Complex64) return read_as(std::complex<float>());
    if (block.dtype() == DType::Complex128) return read_as(std::complex<double>());
    core::dispatch(block.dtype(), read_as);
  }

  /// Reads block by block, so that nothing between the ends is touched.
  void read(const Array& block, std::size_t axis) {
    std::size_t cut = axis;
    while (cut < shape_.size() && !is_cut(cut)) ++cut;
    if (cut == shape_.size()) return read_all(block);
    if (axis + 1 == shape_.size()) {
      read(block[Slice{0, kEdge}], axis + 1);
      return read(block[Slice{-kEdge}], axis + 1);
    }
    for (std::int64_t i = 0; i < shown(axis); ++i)
      read(block[is_cut(axis) && i >= kEdge ? i - (2 * kEdge) : i], axis + 1);
  }

  void separate(std::size_t axis) {
    const std::size_t below = shape_.size() - axis - 1;
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    if (below == 0 && column + width_ + 3 <= kLineWidth) {
      text_ += ", ";
    } else {
      text_.append(",").append(std::max<std::size_t>(below, 1), '\n').append(kPrefix.size() + axis + 1, ' ');
    }
  }

  void print(std::size_t axis) {
    if (axis == shape_.size()) {
      text_ += fmt::format("{:>{}}", cells_[next_++], width_);
      return;
    }
    text_ += '[';
    for (std::int64_t i = 0; i < shown(axis); ++i) {
      if (i > 0) separate(axis);
      if (i == kEdge && is_cut(axis)) {
        text_ += "...";
        separate(axis);
      }
      print(axis + 1);
    }
    text_ += ']';
  }

  Shape shape_;
  bool cuts_;
  std::string text_;
  std::vector<std::string> cells_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
};

}  // namespace

std::string to_string(const Array& x) {
  std::string text = x.size() == 0 ? std::string(kPrefix) + "[]" : Printer(x).text();
  if (x.size() > kMostShown || (x.size() == 0 && x.ndim() > 1)) text += ", shape=" + to_string(x.shape());
  return fmt::format("{}, dtype={}, device={})", text, to_string(x.dtype()), to_string(x.device()));
}

std::ostream& operator<<(std::ostream& out, const Array& x) { return out << to_string(x); }

}  // namespace phalanx
