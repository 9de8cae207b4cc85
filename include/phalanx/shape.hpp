// Shapes and lists of axes.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace phalanx {

/// The most axes that an array can have.
inline constexpr int kMaxRank = 32;

/// One integer for each axis. Short ones do not allocate.
class Shape {
 public:
  using value_type = std::int64_t;

  Shape() = default;
  Shape(std::initializer_list<value_type> values) : Shape(values.begin(), values.end()) {}
  Shape(const std::vector<value_type>& values) : Shape(values.begin(), values.end()) {}
  template <std::input_iterator Iterator>
  Shape(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(static_cast<value_type>(*first));
  }

  [[nodiscard]] std::size_t size() const { return long_.empty() ? short_size_ : long_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] value_type* begin() { return long_.empty() ? short_.data() : long_.data(); }
  [[nodiscard]] const value_type* begin() const { return long_.empty() ? short_.data() : long_.data(); }
  [[nodiscard]] value_type* end() { return begin() + size(); }
  [[nodiscard]] const value_type* end() const { return begin() + size(); }
  value_type& operator[](std::size_t axis) { return begin()[axis]; }
  value_type operator[](std::size_t axis) const { return begin()[axis]; }
  [[nodiscard]] value_type& back() { return end()[-1]; }
  [[nodiscard]] value_type back() const { return end()[-1]; }

  void push_back(value_type value) {
    if (long_.empty() && short_size_ < short_.size()) {
      short_[short_size_++] = value;
      return;
    }
    if (long_.empty()) long_.assign(short_.begin(), short_.end());
    long_.push_back(value);
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<value_type, 6> short_{};
  std::size_t short_size_ = 0;
  std::vector<value_type> long_;
};

/// As Python prints a tuple: "()", "(3,)", "(2, 3)".
[[nodiscard]] std::string to_string(const Shape& shape);

/// The shape that `a` and `b` broadcast to. Throws ShapeMismatch.
[[nodiscard]] Shape broadcast_shapes(const Shape& a, const Shape& b);

/// The axes that an operation works on: all of them, one, or a list. Negative ones count from the end.
class Axes {
 public:
  /// All axes.
  Axes() = default;
  Axes(int axis) : list_(std::vector<int>{axis}) {}
  Axes(std::initializer_list<int> axes) : list_(axes) {}
  Axes(std::vector<int> axes) : list_(std::move(axes)) {}

  /// The listed axes, or nothing for all.
  [[nodiscard]] const std::optional<std::vector<int>>& list() const { return list_; }

 private:
  std::optional<std::vector<int>> list_;
};

}  // namespace phalanx
