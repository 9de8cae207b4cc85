// A library of Fourier transforms.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <utility>

#include <phalanx/shape.hpp>

#include "backend/kernels.hpp"

namespace phalanx::backend {

/// Unscaled transforms over the middle axes of a dense array of shape (outer, lengths..., inner). Where the
/// other side is real, the complex side has `n / 2 + 1` terms for the last length `n`.
struct Transform {
  enum class Kind : std::uint8_t {
    Forward,
    Inverse,
    FromReal,  ///< Forward.
    ToReal,    ///< Inverse. Terms that are their own mirror image must be real. It may overwrite its input.
  };

  Kind kind = Kind::Forward;
  DType dtype = DType::Float32;  ///< Of a real number, and of each part of a complex one.
  std::int64_t outer = 1;
  Shape lengths;  ///< Each is at least 2.
  std::int64_t inner = 1;

  friend bool operator==(const Transform&, const Transform&) = default;
};

/// Only `run` needs its device's lock. It may be dropped while it runs.
class FftPlan {
 public:
  virtual ~FftPlan() = default;
  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;
  /// The three allocations differ. The input starts `offset` bytes in, a multiple of a complex number's.
  virtual void run(Handle input, std::size_t offset, Handle output, Handle workspace) = 0;
};

class Fft {
 public:
  /// A plan's tables lie outside the budget, and may grow with its lengths. So the cache has two bounds,
  /// which only the newest plan may pass.
  static constexpr std::size_t kMostPlans = 32;
  static constexpr std::int64_t kMostPoints = 1 << 23;

  virtual ~Fft() = default;

  /// Null if the library does not do this transform.
  [[nodiscard]] std::shared_ptr<FftPlan> plan(const Transform& transform);

 private:
  [[nodiscard]] virtual std::shared_ptr<FftPlan> make_plan(const Transform& transform) = 0;

  std::list<std::pair<Transform, std::shared_ptr<FftPlan>>> plans_;  ///< The last to be used comes first.
};

}  // namespace phalanx::backend
