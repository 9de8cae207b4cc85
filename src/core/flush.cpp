#include "core/flush.hpp"

#include <cstdio>
#include <iostream>

#ifdef __GLIBC__
#include <stdio_ext.h>

// The list of open files. These are in glibc's stable ABI, but not in its headers.
extern "C" {
void phalanx_lock_files() asm("_IO_list_lock");
void phalanx_unlock_files() asm("_IO_list_unlock");
std::FILE* phalanx_first_file() asm("_IO_iter_begin");
std::FILE* phalanx_next_file(std::FILE*) asm("_IO_iter_next");
}
#endif

namespace phalanx::core {

void flush_output() {
  std::cout.flush();
  std::clog.flush();
  (void)std::fflush(stdout);
  (void)std::fflush(stderr);
#ifdef __GLIBC__
  // `fflush(nullptr)` would wait for every thread that is blocked reading a file.
  phalanx_lock_files();
  for (std::FILE* file = phalanx_first_file(); file != nullptr; file = phalanx_next_file(file)) {
    if (ftrylockfile(file) != 0) continue;
    if (__fpending(file) > 0) (void)std::fflush(file);
    funlockfile(file);
  }
  phalanx_unlock_files();
#endif
}

}  // namespace phalanx::core
