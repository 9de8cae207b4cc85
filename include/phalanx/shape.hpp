// Shapes and lists of axes.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)
namespace phalanx {

/// The most axes that an array can have.
inline constexpr int kMaxRank = 32;

/// One integer for each axis. Short ones do not allocate.
class Shape {
 public:
  using value_type = std::int64_t;

  // With a constant to start from, compilers clear whole structs of shapes by a slow string instruction.
  Shape() noexcept {}  // NOLINT(modernize-use-equals-default)
  Shape(std::initializer_list<value_type> values) : Shape(values.begin(), values.end()) {}
  Shape(const std::vector<value_type>& values) : Shape(values.begin(), values.end()) {}
  template <std::input_iterator Iterator>
  Shape(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(static_cast<value_type>(*first));
  }
  Shape(const Shape& other) : short_(other.short_), size_(other.size_) {
    if (other.long_) make_long(other.long_.get(), size_);
  }
  Shape(Shape&& other) noexcept : short_(other.short_), size_(other.size_), long_(std::move(other.long_)) {
    if (long_) other.size_ = 0;
  }
  Shape& operator=(const Shape& other) { return *this = Shape(other); }
  Shape& operator=(Shape&& other) noexcept {
    short_ = other.short_;
    size_ = other.long_ ? std::exchange(other.size_, 0) : other.size_;
    long_ = std::move(other.long_);
    return *this;
  }
  ~Shape() = default;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] value_type* begin() { return long_ ? long_.get() : short_.data(); }
  [[nodiscard]] const value_type* begin() const { return long_ ? long_.get() : short_.data(); }
  [[nodiscard]] value_type* end() { return begin() + size_; }
  [[nodiscard]] const value_type* end() const { return begin() + size_; }
  value_type& operator[](std::size_t axis) { return begin()[axis]; }
  value_type operator[](std::size_t axis) const { return begin()[axis]; }
  [[nodiscard]] value_type& back() { return end()[-1]; }
  [[nodiscard]] value_type back() const { return end()[-1]; }

  void push_back(value_type value) {
    if (size_ < short_.size()) {
      short_[size_++] = value;
      return;
    }
    if (!long_ || std::has_single_bit(size_)) make_long(begin(), size_ + 1);
    long_[size_++] = value;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    // With a predicate, this is a loop and no call of memcmp.
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](value_type x, value_type y) { return x == y; });
  }

 private:
  using Long = value_type[];  // NOLINT(modernize-avoid-c-arrays)

  /// Copies `size_` values to new memory that has room for `count`.
  [[gnu::noinline]] void make_long(const value_type* values, std::size_t count) {
    auto memory = std::make_unique<Long>(std::bit_ceil(count));
    std::copy_n(values, size_, memory.get());
    long_ = std::move(memory);
  }

  std::array<value_type, 6> short_{};
  std::size_t size_ = 0;
  std::unique_ptr<Long> long_;  ///< Null if `short_` holds them all. Its length is a power of two.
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
#pragma GCC visibility pop
