#include "dist/shm/backing.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "core/settings.hpp"

namespace phalanx::dist::shm {

int open_unlinked_file() {
  std::string path = core::environment("TMPDIR").value_or("/tmp") + "/phalanx-job-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(path.c_str());
  return descriptor;
}

int open_backing() {
#ifdef __linux__
  return memfd_create("phalanx-job", MFD_CLOEXEC);
#else
  return open_unlinked_file();
#endif
}

}  // namespace phalanx::dist::shm
