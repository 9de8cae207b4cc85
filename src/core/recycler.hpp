// Memory for the small objects that every call makes and drops.
#pragma once

#include <cstddef>
#include <new>
#include <utility>

namespace phalanx::core {

/// An allocator of single objects. Each thread keeps a few of those that it has freed, which is several times
/// quicker than `malloc` for the dozens that one formula needs.
template <class T>
class Recycler {
 public:
  using value_type = T;

  Recycler() = default;
  template <class Other>
  Recycler(const Recycler<Other>& /*other*/) {}
  friend bool operator==(const Recycler&, const Recycler&) = default;

  /// `count` is 1.
  [[nodiscard]] static T* allocate(std::size_t /*count*/) {
    Shelf& own = shelf;
    return static_cast<T*>(own.top != nullptr ? own.take() : allocate_new());
  }

  static void deallocate(T* memory, std::size_t /*count*/) noexcept {
    Shelf& own = shelf;
    if (own.room == 0) return ::operator delete(memory);
    --own.room;
    own.top = new (memory) Link{own.top};
  }

 private:
#ifdef __SANITIZE_ADDRESS__
  static constexpr int kMostKept = 0;
#else
  static constexpr int kMostKept = 128;
#endif

  struct Link {
    Link* next;
  };

  /// It has no destructor, since arrays may be dropped at any point of a thread's end.
  struct Shelf {
    Link* top;
    int room;

    void* take() {
      ++room;
      return std::exchange(top, top->next);
    }
  };

  /// The shelf has room only while this lives.
  struct Keeper {
    Keeper() { shelf.room = kMostKept; }
    ~Keeper() {
      while (shelf.top != nullptr) ::operator delete(shelf.take());
      shelf.room = 0;
    }
    Keeper(const Keeper&) = delete;
    Keeper& operator=(const Keeper&) = delete;
  };

  [[gnu::noinline]] static void* allocate_new() {
    thread_local const Keeper keeper;
    return ::operator new(sizeof(T));
  }

  static constinit inline thread_local Shelf shelf{};
};

}  // namespace phalanx::core
