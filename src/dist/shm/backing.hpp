// Empty files with no name, which processes can map and lock, and which vanish with their last user. Each
// function gives a descriptor that is closed on exec, or -1 with the cause in `errno`.
#pragma once

namespace phalanx::dist::shm {

/// One in the folder of temporary files.
[[nodiscard]] int open_unlinked_file();

/// One that is only memory on Linux. What `shm_open` gives on macOS cannot be locked, so there it is an
/// unlinked file.
[[nodiscard]] int open_backing();

}  // namespace phalanx::dist::shm
