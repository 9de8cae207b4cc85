// What the kernels of panel_kernels.cpp are written in. `T` is float or double, and whether numbers are
// complex is settled while tracing.
#pragma once

#include <bit>
#include <functional>
#include <type_traits>
#include <utility>

#include <phalanx/kernels.hpp>

namespace phalanx::kernels::matrices {

/// Adds a parameter, a Buffer or a Value, to the kernel that is being traced.
template <class Parameter>
Parameter next() {
  return detail::declare(std::type_identity<Parameter>());
}

template <class T>
struct Number {
  bool complex;
  Value<T> re;
  Value<T> im;  ///< Zero if it is real.

  [[nodiscard]] Number conjugate() const { return complex ? Number{true, re, -im} : *this; }
  /// Within a factor of 2 of the magnitude, as LAPACK measures pivots.
  [[nodiscard]] Value<T> size() const { return complex ? abs(re) + abs(im) : abs(re); }
  [[nodiscard]] Value<T> largest_part() const { return complex ? maximum(abs(re), abs(im)) : abs(re); }
  [[nodiscard]] Value<T> squared() const { return complex ? fma(re, re, im * im) : re * re; }
  [[nodiscard]] Number with(const Value<T>& real) const { return {complex, real, T{0}}; }

  /// This number less `a b`.
  [[nodiscard]] Number less(const Number& a, const Number& b) const {
    if (!complex) return with(fma(-a.re, b.re, re));
    return {true, fma(a.im, b.im, fma(-a.re, b.re, re)), fma(-a.im, b.re, fma(-a.re, b.im, im))};
  }

  [[nodiscard]] Number times(const Number& b) const {
    if (!complex) return with(re * b.re);
    return {true, fma(re, b.re, -(im * b.im)), fma(re, b.im, im * b.re)};
  }

  [[nodiscard]] Number shrunk(const Value<T>& divisor) const {
    return {complex, re / divisor, complex ? im / divisor : im};
  }

  /// The divisor is scaled, so that its square cannot overflow.
  [[nodiscard]] Number over(const Number& divisor) const {
    if (!complex) return shrunk(divisor.re);
    const Number unit = divisor.shrunk(divisor.largest_part());
    return times(unit.conjugate()).shrunk(fma(divisor.re, unit.re, divisor.im * unit.im));
  }
};

/// A Number that changes.
template <class T>
class Total {
 public:
  explicit Total(const Number<T>& start) : complex_(start.complex), re_(start.re), im_(start.im) {}

  [[nodiscard]] Number<T> get() const { return {complex_, re_, im_}; }
  void set(const Number<T>& x) {
    re_ = x.re;
    if (complex_) im_ = x.im;
  }
  void subtract(const Number<T>& a, const Number<T>& b) { set(get().less(a, b)); }

 private:
  bool complex_;
  Var<T> re_;
  Var<T> im_;
};

/// One matrix in a buffer of real numbers. `Stored` is `T` or `const T`.
template <class Stored, class T = std::remove_const_t<Stored>>
struct Matrix {
  bool complex;
  Buffer<Stored> parts;
  Int start;
  Int down;
  Int across;

  [[nodiscard]] Int place(const Int& row, const Int& column) const {
    return start + (row * down) + (column * across);
  }

  Number<T> operator()(const Int& row, const Int& column) const {
    const Int at = place(row, column);
    return {complex, parts[at], complex ? Value<T>(parts[at + 1]) : Value<T>(T{0})};
  }

  void set(const Int& row, const Int& column, const Number<T>& x) const {
    const Int at = place(row, column);
    parts[at] = x.re;
    if (complex) parts[at + 1] = x.im;
  }

  void swap(const Int& row, const Int& other, const Int& column) const {
    const Number<T> kept = (*this)(row, column);
    set(row, column, (*this)(other, column));
    set(other, column, kept);
  }
};

/// The parameters for a stack, in the order of the members.
template <class Stored>
struct Matrices {
  bool complex;
  Buffer<Stored> parts = next<Buffer<Stored>>();
  Int count = next<Int>();
  Int rows = next<Int>();
  Int columns = next<Int>();
  Int apart = next<Int>();
  Int down = next<Int>();
  Int across = next<Int>();

  Matrix<Stored> operator[](const Int& index) const { return {complex, parts, index * apart, down, across}; }

  /// Gives each column of each matrix a thread.
  void for_each_column(const std::function<void(const Int& matrix, const Int& column)>& body) const {
    const Int index = global_index();
    if_(index < count * columns, [&] { body(index / columns, index % columns); });
  }
};

/// The threads that share one matrix: a whole group, or a single thread.
struct Team {
  /// Calls `body` for each of `count` matrices.
  static void for_each(int size, const Int& count, const std::function<void(const Team&)>& body) {
    if (size > 1) return body({size, group_index(), local_index()});
    if_(global_index() < count, [&] { body({1, global_index(), 0}); });
  }

  int size;  ///< A power of two.
  Int matrix;
  Int lane;

  void sync() const {
    if (size > 1) barrier();
  }
  void once(const std::function<void()>& body) const { if_(lane == 0, body); }
  /// Deals the numbers from `first` up to `end` to the threads.
  void share(const Int& first, const Int& end, const std::function<void(const Int&)>& body) const {
    for_(first + lane, end, size, body);
  }

  /// Calls `join` with the lanes that a tree of the team pairs, which leaves the result with lane 0.
  void fold(const std::function<void(const Int& other)>& join) const {
    barrier();
    for_(1, static_cast<int>(std::bit_width(static_cast<unsigned>(size))), [&](const Int& level) {
      const Int reach = size >> level;
      if_(lane < reach, [&] { join(lane + reach); });
      barrier();
    });
  }

  /// `x` of all threads of a group, combined by `join`.
  template <class T, class Join>
  Value<T> reduce(const Shared<T>& scratch, const Value<T>& x, const Join& join) const {
    scratch[lane] = x;
    fold([&](const Int& other) { scratch[lane] = join(Value<T>(scratch[lane]), Value<T>(scratch[other])); });
    const Value<T> result = scratch[0];
    barrier();
    return result;
  }

  /// The least `position` that goes with the largest `key`. Call `sync` before the next call.
  template <class T>
  Int best(const Value<T>& key, const Int& position) const {
    if (size == 1) return position;
    const Shared<T> keys(size);
    const Shared<int> positions(size);
    keys[lane] = key;
    positions[lane] = position;
    fold([&](const Int& other) {
      if_((keys[other] > keys[lane]) | ((keys[other] == keys[lane]) & (positions[other] < positions[lane])),
          [&] {
            keys[lane] = keys[other];
            positions[lane] = positions[other];
          });
    });
    return positions[0];
  }
};

}  // namespace phalanx::kernels::matrices
