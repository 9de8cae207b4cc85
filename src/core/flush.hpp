// Saves buffered output from a process that may end without the C library's own clean-up.
#pragma once

namespace phalanx::core {

/// Flushes the standard streams and, with glibc, all other C files that no thread is using.
void flush_output();

}  // namespace phalanx::core
