// Our own declarations of NCCL, whose names RCCL shares. A test compares them with the header.
#pragma once

#include <array>
#include <cstddef>
#include <limits>

#include "backend/cuda_hip/api.hpp"

// clang-format off
#define PHALANX_NCCL_FUNCTIONS(X)                                                          \
  X(version,     ncclGetVersion,         (int*))                                           \
  X(new_id,      ncclGetUniqueId,        (NcclId*))                                        \
  X(join,        ncclCommInitRankConfig, (void**, int, NcclId, int, NcclConfig*))          \
  X(state,       ncclCommGetAsyncError,  (void*, int*))                                    \
  X(abort,       ncclCommAbort,          (void*))                                          \
  X(group_start, ncclGroupStart,         ())                                               \
  X(group_end,   ncclGroupEnd,           ())                                               \
  X(send,        ncclSend,               (const void*, std::size_t, int, int, void*, void*)) \
  X(receive,     ncclRecv,               (void*, std::size_t, int, int, void*, void*))

#define PHALANX_NCCL_CONSTANTS(X)       \
  X(kNcclInProgress, ncclInProgress, 7) \
  X(kNcclByte,       ncclUint8,      1)
// clang-format on

namespace phalanx::backend::cuda_hip {

PHALANX_NCCL_CONSTANTS(PHALANX_DECLARE_CONSTANT)

/// ncclUniqueId.
struct NcclId {
  std::array<std::byte, 128> bytes{};
};

/// The start of ncclConfig_t. The library gives its defaults to all that came after `version`.
struct NcclConfig {
  std::size_t size = sizeof(NcclConfig);
  unsigned magic = 0xcafebeef;
  unsigned version = 21400;
  int blocking = 0;
  int cluster_size = std::numeric_limits<int>::min();  ///< Not set.
};

struct NcclApi {
  PHALANX_NCCL_FUNCTIONS(PHALANX_DECLARE_FUNCTION)
  const char* (*error_string)(int) = nullptr;
  const char* (*last_error)(void*) = nullptr;
};

}  // namespace phalanx::backend::cuda_hip
