// The C interface of the plug-in, which is the only code that is built against an MPI.
#pragma once

#include <cstdint>

extern "C" {

/// A send or receive that has ended.
struct PhalanxMpiEvent {
  std::uint64_t cookie;
  std::int32_t bytes;  ///< How many were received, or 0 for a send. It is -1 after an error.
};

/// Functions that return an int give 0, or an error of MPI for `explain`. One thread at a time may call.
/// Changing this takes a new number in the name of the entry point.
struct PhalanxMpiPlugin {
  /// The first words of MPI's own account of its version.
  const char* (*library)();
  const char* (*explain)(int error);
  /// 0 before MPI_Init, 1 after it, and 2 after MPI_Finalize.
  int (*stage)();
  /// These two wait for the other ranks, and are called by the same thread.
  int (*initialize)();
  int (*finalize)();
  /// Ends all ranks.
  void (*abort)(int status);

  /// Starts to duplicate MPI_COMM_WORLD. `finalizing` is called when anyone calls MPI_Finalize, while all of
  /// these functions still work.
  int (*open)(void (*finalizing)(), int* rank, int* size);
  int (*test_open)(int* is_open);
  /// Cancels the receives and forgets the sends. Their memory must never be freed.
  void (*close)();

  /// Messages between two ranks keep their order. With fault tolerance, a request ends with an error once
  /// its peer has died.
  int (*send)(int peer, const void* data, int bytes, std::uint64_t cookie);
  int (*receive)(int peer, void* data, int bytes, std::uint64_t cookie);
  /// Makes progress without waiting. The events are valid until the next poll.
  int (*poll)(const PhalanxMpiEvent** events, int* count);
};

__attribute__((visibility("default"))) const PhalanxMpiPlugin* phalanx_mpi_plugin_1();
}
