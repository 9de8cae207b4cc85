// The array: a handle to storage, seen through an offset, a shape and strides.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <phalanx/device.hpp>
#include <phalanx/dtype.hpp>
#include <phalanx/shape.hpp>

#pragma GCC visibility push(default)
namespace phalanx {

class Operand;
class Selection;
class Selector;

namespace detail {
class [[gnu::visibility("hidden")]] View;
}

/// Python's `start:stop:step`. `Slice{}` is the whole axis.
struct Slice {
  std::optional<std::int64_t> start = std::nullopt;
  std::optional<std::int64_t> stop = std::nullopt;
  std::int64_t step = 1;
};

struct NewAxis {};
struct Ellipsis {};
inline constexpr NewAxis newaxis{};
inline constexpr Ellipsis ellipsis{};

/// One entry of a subscript.
class Index {
 public:
  using Entry = std::variant<std::int64_t, Slice, NewAxis, Ellipsis>;

  template <std::integral T>
  Index(T position) : entry_(checked(position)) {}
  Index(Slice slice) : entry_(slice) {}
  Index(NewAxis entry) : entry_(entry) {}
  Index(Ellipsis entry) : entry_(entry) {}

  [[nodiscard]] const Entry& entry() const { return entry_; }

 private:
  static std::int64_t checked(Scalar position);

  Entry entry_;
};

/// Copies of an Array are the same array, as Python's names are; `copy` makes a new one. Work is deferred
/// until a value is needed, and results are always those of running each line at once. Thread-safe.
class Array {
 public:
  // A move is a copy, so that no Array is ever empty.
  Array(const Array&) = default;
  Array& operator=(const Array&) & = default;
  ~Array() = default;

  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] int ndim() const { return static_cast<int>(shape().size()); }
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::size_t nbytes() const { return static_cast<std::size_t>(size()) * itemsize(dtype()); }
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] Device device() const;

  /// A view that shares storage, as in NumPy: `x[0]`, `x[{Slice{1, 5}, newaxis}]`. Throws IndexError.
  [[nodiscard]] Array operator[](const std::vector<Index>& subscript) const;
  [[nodiscard]] Array operator[](std::initializer_list<Index> subscript) const {
    return (*this)[std::vector<Index>(subscript)];
  }
  [[nodiscard]] Array operator[](const Index& index) const { return (*this)[{index}]; }

  /// A copy of the elements that masks and integer arrays select, as in NumPy: `x[x > 0]`, `x[{rows,
  /// Slice{}}]`. A mask waits for the device. A position out of range is an IndexError when the result is
  /// read.
  [[nodiscard]] Selection operator[](const Array& selector) const;
  // As templates, these give way where a list of Index fits too.
  template <class = void>
  [[nodiscard]] Selection operator[](const std::vector<Selector>& subscript) const;
  template <class = void>
  [[nodiscard]] Selection operator[](std::initializer_list<Selector> subscript) const;

  /// Writes `value`, broadcast and cast, into these elements, as if `value` were copied first.
  void assign(const Operand& value) const;
  /// Likewise into those that `subscript` selects. Of several values for one element, the last stays. A
  /// position out of range is an IndexError, and then nothing is written.
  void assign(const std::vector<Selector>& subscript, const Operand& value) const;
  /// `x[0] = value` writes, as `assign` does.
  void operator=(const Operand& value) &&;  // NOLINT(misc-unconventional-assign-operator)

  /// This array if it is on `device`, else a copy there.
  [[nodiscard]] Array to_device(Device device) const;

  /// Waits for the elements and copies them out in row-major order. `out` must be `nbytes()` long.
  void copy_to(std::span<std::byte> out) const;

  /// The one element of an array of size 1.
  [[nodiscard]] Scalar item() const;
  template <class T>
  [[nodiscard]] T item() const {
    return item().as<T>();
  }

  /// The elements in row-major order, cast to `T`.
  template <Element T>
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>> values(
        static_cast<std::size_t>(size()));
    as(dtype_of<T>).copy_to(std::as_writable_bytes(std::span(values)));
    if constexpr (std::same_as<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

 private:
  friend struct detail::Access;
  explicit Array(std::shared_ptr<const detail::View> view) : view_(std::move(view)) {}
  [[nodiscard]] Array as(DType dtype) const;

  std::shared_ptr<const detail::View> view_;
};

/// An array or a plain number, as an argument.
class Operand {
 public:
  Operand(const Array& array) : value_(array) {}
  Operand(Scalar scalar) : value_(scalar) {}
  template <class T>
    requires std::is_arithmetic_v<T> || Element<T>
  Operand(T number) : value_(Scalar(number)) {}

  /// Exactly one of these two is not null.
  [[nodiscard]] const Array* array() const { return std::get_if<Array>(&value_); }
  [[nodiscard]] const Scalar* scalar() const { return std::get_if<Scalar>(&value_); }

 private:
  std::variant<Scalar, Array> value_;
};

/// One entry of a subscript that may have arrays: an Index, a mask, or an array of integers.
class Selector {
 public:
  template <std::convertible_to<Index> T>
  Selector(const T& index) : entry_(Index(index)) {}
  Selector(const Array& array) : entry_(array) {}

  /// Exactly one of these two is not null.
  [[nodiscard]] const Index* index() const { return std::get_if<Index>(&entry_); }
  [[nodiscard]] const Array* array() const { return std::get_if<Array>(&entry_); }

 private:
  std::variant<Index, Array> entry_;
};

/// What a subscript with arrays gives. It is an Array of its own, but within the expression that has the
/// subscript, assignment writes to where its elements came from: `x[x < 0] = 0`, `x[rows] += 1`.
class Selection : public Array {
 public:
  Selection(const Selection&) = default;
  /// With a name, it is rebound as any Array is.
  Selection& operator=(const Selection&) & = default;
  Selection& operator=(const Array& other) & {
    Array::operator=(other);
    return *this;
  }
  ~Selection() = default;

  void assign(const Operand& value) const& { Array::assign(value); }
  void assign(const Operand& value) &&;
  void assign(const std::vector<Selector>& subscript, const Operand& value) const {
    Array::assign(subscript, value);
  }
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  void operator=(const Operand& value) && { std::move(*this).assign(value); }
  void operator+=(const Operand& value) &&;
  void operator-=(const Operand& value) &&;
  void operator*=(const Operand& value) &&;
  void operator/=(const Operand& value) &&;
  void operator%=(const Operand& value) &&;
  void operator&=(const Operand& value) &&;
  void operator|=(const Operand& value) &&;
  void operator^=(const Operand& value) &&;
  void operator<<=(const Operand& value) &&;
  void operator>>=(const Operand& value) &&;

 private:
  friend class Array;
  Selection(const Array& source, std::vector<Selector> subscript);

  Array source_;
  std::vector<Selector> subscript_;
};

template <class>
Selection Array::operator[](const std::vector<Selector>& subscript) const {
  return {*this, subscript};
}

template <class>
Selection Array::operator[](std::initializer_list<Selector> subscript) const {
  return {*this, subscript};
}

/// The values, dtype and device as text. The middle of a large array is left out, and is not read.
[[nodiscard]] std::string to_string(const Array& x);
std::ostream& operator<<(std::ostream& out, const Array& x);

}  // namespace phalanx
#pragma GCC visibility pop
