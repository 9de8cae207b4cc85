// The routines that cuSOLVER and hipSOLVER have in common.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "backend/cuda_hip/queue.hpp"
#include "backend/cuda_hip/solver_api.hpp"
#include "backend/solver.hpp"

namespace phalanx::backend::cuda_hip {

/// A library, and what its symbols start and end with.
struct Symbols {
  core::Library library;
  std::string prefix;
  std::string suffix = {};
};

class DenseSolver : public Solver {
 public:
  /// `blas` has the triangular solve. Throws core::LibraryError or BlasError.
  DenseSolver(const Queue& queue, const Symbols& solver, const Symbols& blas, SolverCodes codes);

  [[nodiscard]] bool has(Routine routine) const override;
  [[nodiscard]] std::size_t workspace_bytes(const Problem& problem) final;
  void run(const Problem& problem, void* workspace, std::size_t workspace_bytes) final;

 protected:
  /// Both run with the device current, on one matrix or on as many as a batched routine takes in a call.
  [[nodiscard]] virtual std::size_t ask(const Problem& p);
  virtual void start(const Problem& p, void* workspace, std::size_t bytes);

  [[nodiscard]] void* handle() const { return handle_; }
  [[nodiscard]] int job(const Problem& p) const {
    return p.vectors ? codes_.with_vectors : codes_.only_values;
  }

 private:
  template <class Signature>
  void bind(Function<Signature>& function, const Symbols& symbols, const std::string& stem) {
    function.bind(symbols.library, symbols_.emplace_back(symbols.prefix + stem + symbols.suffix).c_str());
  }
  void start_blas(const Symbols& blas);

  const Queue& queue_;
  SolverCodes codes_;
  std::deque<std::string> symbols_;  ///< The functions point to their names.
  std::map<DType, SolverRoutines> routines_;
  void* handle_ = nullptr;
  void* blas_handle_ = nullptr;
  void* eigh_settings_ = nullptr;
  void* svd_settings_ = nullptr;
};

}  // namespace phalanx::backend::cuda_hip
