// Keeps the exit and `fork` from meeting a library that another thread is loading or starting.
#pragma once

namespace phalanx::core {

/// Marks such work, which may be nested. It must not wait for an ExitMutex. The exit waits for it, and so
/// does `fork`, though only briefly: the library may be waiting for that very fork.
class LibraryStart {
 public:
  LibraryStart();
  LibraryStart(const LibraryStart&) = delete;
  LibraryStart& operator=(const LibraryStart&) = delete;
  ~LibraryStart();

  /// True in the child of a fork that gave up waiting. The library stays half started there.
  [[nodiscard]] static bool was_cut_by_fork();
};

}  // namespace phalanx::core
