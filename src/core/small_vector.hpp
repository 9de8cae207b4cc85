// A list for the paths that every call takes, where an allocation would cost more than the work.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace phalanx::core {

/// It allocates only once it has more than `kInline` elements. Moving a `T` must not throw.
template <class T, std::size_t kInline>
class SmallVector {
 public:
  // Unlike a defaulted one, this never has the storage cleared first.
  SmallVector() {}  // NOLINT(modernize-use-equals-default)
  explicit SmallVector(std::span<const T> elements) : SmallVector() {
    for (const T& element : elements) emplace_back(element);
  }
  SmallVector(std::initializer_list<T> elements) : SmallVector(std::span(elements)) {}
  SmallVector(std::vector<T> elements) : SmallVector() {
    for (T& element : elements) push_back(std::move(element));
  }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) {
      release();
      take(other);
    }
    return *this;
  }
  ~SmallVector() { release(); }

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(end_ - begin_); }
  [[nodiscard]] bool empty() const { return end_ == begin_; }
  [[nodiscard]] T* begin() { return begin_; }
  [[nodiscard]] const T* begin() const { return begin_; }
  [[nodiscard]] T* end() { return end_; }
  [[nodiscard]] const T* end() const { return end_; }
  T& operator[](std::size_t i) { return begin_[i]; }
  const T& operator[](std::size_t i) const { return begin_[i]; }

  /// No argument may refer to an element.
  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    if (end_ == limit_) grow();
    new (end_) T{std::forward<Arguments>(arguments)...};
    return *end_++;
  }
  void push_back(T element) { emplace_back(std::move(element)); }
  /// Adds elements whose values are yet to be written, and gives the first.
  T* extend(std::size_t count)
    requires std::is_trivial_v<T>
  {
    while (static_cast<std::size_t>(limit_ - end_) < count) grow();
    return std::exchange(end_, end_ + count);
  }
  /// Drops the elements from `first` on.
  void truncate(T* first) noexcept { std::destroy(first, std::exchange(end_, first)); }
  void clear() noexcept { truncate(begin_); }

 private:
  [[gnu::noinline]] void grow() {
    const std::size_t count = size();
    const auto room = 2 * static_cast<std::size_t>(limit_ - begin_);
    T* larger = std::allocator<T>().allocate(room);
    std::uninitialized_move(begin_, end_, larger);
    release();
    begin_ = larger;
    end_ = larger + count;
    limit_ = larger + room;
  }

  void release() noexcept {
    std::destroy(begin_, end_);
    if (begin_ != inline_) std::allocator<T>().deallocate(begin_, static_cast<std::size_t>(limit_ - begin_));
  }

  void take(SmallVector& other) noexcept {
    if (other.begin_ == other.inline_) {
      begin_ = end_ = inline_;
      limit_ = inline_ + kInline;
      for (T& element : other) new (end_++) T(std::move(element));
      other.clear();
    } else {
      begin_ = std::exchange(other.begin_, other.inline_);
      end_ = std::exchange(other.end_, other.inline_);
      limit_ = std::exchange(other.limit_, other.inline_ + kInline);
    }
  }

  union {
    T inline_[kInline];  // NOLINT(modernize-avoid-c-arrays): its elements are made one by one
  };
  T* begin_ = inline_;
  T* end_ = inline_;
  T* limit_ = inline_ + kInline;
};

}  // namespace phalanx::core
