// The memory of the kernel language: buffers, the shared memory of a group, and atomics.
#pragma once

#include <phalanx/kernel_values.hpp>

#pragma GCC visibility push(default)
namespace phalanx::kernels {

template <class T>
  requires RealElement<std::remove_const_t<T>>
class Buffer;

/// An element of a writable buffer: assign to it, or use it as an operand. It works only in the expression
/// that indexes the buffer, so keep its value as `Float v = x[i]`, and not with `auto`.
template <RealElement T>
class Place {
 public:
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;

  template <detail::Gives<T> X>
  void operator=(X&& x) && {  // NOLINT(misc-unconventional-assign-operator): a store has no value
    detail::store(buffer_, index_, detail::Access::read_as<T>(x));
  }

 private:
  friend struct detail::Access;
  friend class Buffer<T>;
  Place(detail::Token buffer, detail::Token index) : buffer_(buffer), index_(index) {}
  [[nodiscard]] detail::Token read() const { return detail::load(buffer_, index_); }

  detail::Token buffer_;
  detail::Token index_;
};

/// The elements of an array, in row-major order. A `Buffer<const T>` can only be read.
///
/// An index that is negative, or not below `size()`, is an IndexError on the CPU. On a GPU it touches no
/// other memory: a write does nothing, and a read gives an unspecified value.
template <class T>
  requires RealElement<std::remove_const_t<T>>
class Buffer {
 public:
  template <class Writable>
    requires std::same_as<const Writable, T> && (!std::is_const_v<Writable>)
  Buffer(const Buffer<Writable>& buffer) : token_(buffer.token_) {}

  [[nodiscard]] Value<std::int64_t> size() const {
    return detail::value<std::int64_t>(detail::buffer_size(token_));
  }

  /// A Value if the buffer is read-only, else a Place.
  template <class I, detail::Integer Whole = detail::ElementOf<I>>
  [[nodiscard]] auto operator[](I&& index) const {
    const detail::Token at = detail::Access::read_as<Whole>(index);
    if constexpr (std::is_const_v<T>) {
      return detail::value<std::remove_const_t<T>>(detail::load(token_, at));
    } else {
      return Place<T>(token_, at);
    }
  }

 protected:
  explicit Buffer(detail::Token token) : token_(token) {}

 private:
  friend struct detail::Access;
  friend class Buffer<const T>;

  detail::Token token_;
};

/// Memory that the threads of a group share. It starts with unspecified values.
template <RealElement T>
class Shared : public Buffer<T> {
 public:
  explicit Shared(std::int64_t size) : Buffer<T>(detail::make_shared_array(dtype_of<T>, size)) {}
};

/// Waits for the whole group, which then sees all that it has written. Every thread of the group must reach
/// the same call; the CPU throws InvalidState if one does not.
void barrier();

namespace detail {
template <class T>
concept Word = std::integral<T> && sizeof(T) == 4;
}

// Each atomic gives the old value, and orders no other access.

/// Gives nothing unless `T` has 32 bits.
template <RealElement T, detail::Gives<T> X>
  requires(!std::same_as<T, bool>)
auto atomic_add(Place<T>&& place, X&& x) {
  [[maybe_unused]] const detail::Token old =
      detail::Access::update("atomic_add", place, {detail::Access::read_as<T>(x)});
  if constexpr (sizeof(T) == 4) return detail::value<T>(old);
}

#define PHALANX_ATOMIC(function)                                                                        \
  template <detail::Word T, detail::Gives<T> X>                                                         \
  Value<T> function(Place<T>&& place, X&& x) {                                                          \
    return detail::value<T>(detail::Access::update(#function, place, {detail::Access::read_as<T>(x)})); \
  }
PHALANX_ATOMIC(atomic_min)
PHALANX_ATOMIC(atomic_max)
PHALANX_ATOMIC(atomic_exchange)
PHALANX_ATOMIC(atomic_and)
PHALANX_ATOMIC(atomic_or)
PHALANX_ATOMIC(atomic_xor)
#undef PHALANX_ATOMIC

/// Stores `desired` if the element equals `expected`.
template <detail::Word T, detail::Gives<T> A, detail::Gives<T> B>
Value<T> atomic_compare_exchange(Place<T>&& place, A&& expected, B&& desired) {
  using detail::Access;
  return detail::value<T>(Access::update("atomic_compare_exchange", place,
                                         {Access::read_as<T>(desired), Access::read_as<T>(expected)}));
}

}  // namespace phalanx::kernels
#pragma GCC visibility pop
