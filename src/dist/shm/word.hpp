// The words of shared memory on which agreement rests. A test replaces them, to try every interleaving.
#pragma once

#ifdef PHALANX_WORD_HEADER
#include PHALANX_WORD_HEADER
#else

#include <atomic>

namespace phalanx::dist::shm {

template <class T>
using Word = std::atomic<T>;

}  // namespace phalanx::dist::shm

#endif
