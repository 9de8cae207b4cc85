// Channels over NCCL or RCCL.
#pragma once

#include <memory>

#include "backend/cuda_hip/nccl_api.hpp"
#include "backend/cuda_hip/queue.hpp"
#include "backend/peers.hpp"

namespace phalanx::backend::cuda_hip {

/// Throws core::LibraryError.
[[nodiscard]] NcclApi load_nccl(const Driver& driver);

/// As those of Peers. `queue` lasts as long as the process.
[[nodiscard]] PeerKey new_nccl_key(const NcclApi& api, const Queue& queue);
[[nodiscard]] std::unique_ptr<Channel> join_nccl(const NcclApi& api, const Queue& queue, const PeerKey& key,
                                                 int size, int rank);

}  // namespace phalanx::backend::cuda_hip
