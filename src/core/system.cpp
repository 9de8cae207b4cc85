#include "core/system.hpp"

#include <pthread.h>

#include <atomic>

namespace phalanx::core {
namespace {

std::atomic<unsigned> generation{0};
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

unsigned fork_generation() { return generation.load(std::memory_order_relaxed); }

}  // namespace phalanx::core
