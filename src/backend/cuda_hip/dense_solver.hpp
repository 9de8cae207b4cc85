// The routines that cuSOLVER and hipSOLVER have in common.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "backend/cuda_hip/queue.hpp"
#include "backend/cuda_hip/solver_api.hpp"
#include "backend/solver.hpp"

namespace phalanx::backend::cuda_hip {

class DenseSolver : public Solver {
 public:
  /// Binds the symbols that start with `prefix`. Throws core::LibraryError or BlasError.
  DenseSolver(const Queue& queue, const core::Library& library, const std::string& prefix, SolverCodes codes);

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
  const Queue& queue_;
  SolverCodes codes_;
  std::deque<std::string> symbols_;  ///< The functions point to their names.
  std::map<DType, SolverRoutines> routines_;
  void* handle_ = nullptr;
  void* eigh_settings_ = nullptr;
  void* svd_settings_ = nullptr;
};

}  // namespace phalanx::backend::cuda_hip
