// Matrix products on the CPU.
#pragma once

#include <memory>
#include <string>

#include "backend/backend.hpp"
#include "core/library.hpp"

namespace phalanx::backend::cpu {

/// The library of BLAS and LAPACK, set to use so many threads. Throws core::LibraryError.
[[nodiscard]] core::Library open_openblas(int threads);

/// What `library` calls the standard function `name`. The build that pip installs has a prefix.
[[nodiscard]] std::string blas_symbol(const core::Library& library, const std::string& name);

/// Does nothing to Accelerate, which chooses for itself.
void set_blas_threads(const core::Library& library, int threads);

/// Null if OpenBLAS is not installed. Real products with very few rows or columns go to `thin`, which
/// outlives it.
[[nodiscard]] std::unique_ptr<Blas> load_openblas(int threads, Blas& thin);

}  // namespace phalanx::backend::cpu
