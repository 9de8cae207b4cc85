// Hands a transform to the device's library.
#include <algorithm>
#include <array>
#include <functional>

#include <phalanx/manipulation.hpp>

#include "core/shapes.hpp"
#include "exec/graph.hpp"
#include "exec/launch.hpp"
#include "exec/view.hpp"
#include "ops/fft/algorithms.hpp"

namespace phalanx::ops {
namespace {

using Kind = TransformKind;

/// Over the axes from `first` on, as many as there are lengths.
std::optional<Array> run_library(Kind kind, const Array& x, std::size_t first, const Shape& lengths) {
  const std::size_t end = first + lengths.size();
  const DType real = core::real_dtype(x.dtype());
  Shape shape = x.shape();
  const backend::Transform transform{kind, real, core::element_count(core::part(shape, 0, first)), lengths,
                                     core::element_count(core::part(shape, end, shape.size()))};
  shape[end - 1] = kind == Kind::FromReal ? (lengths.back() / 2) + 1 : lengths.back();
  // A size that cannot fit is refused before it is planned.
  const Array result =
      exec::allocate(x.device(), kind == Kind::ToReal ? real : core::complex_dtype(real), shape);

  exec::Context& context = exec::view_of(x).context();
  std::shared_ptr<backend::FftPlan> plan;
  {
    const exec::Lock lock(context.mutex);
    plan = context.backend->fft()->plan(transform);
  }
  if (!plan) return std::nullopt;
  const std::array<exec::LaunchOperand, 2> operands{{{&x, kind == Kind::ToReal}, {&result, true}}};
  exec::launch(context, "fft", operands, {.alignment = 2 * itemsize(real), .fits_a_graph = false},
               [&](std::span<const exec::Stretch> at, const exec::Workspace& workspace) {
                 return std::bind_front(&backend::FftPlan::run, plan, at[0].memory,
                                        static_cast<std::size_t>(at[0].first) * itemsize(real), at[1].memory,
                                        workspace(plan->workspace_bytes()));
               });
  return result;
}

bool has_library(const Array& x) {
  exec::Context& context = exec::view_of(x).context();
  const exec::Lock lock(context.mutex);
  return context.backend->fft() != nullptr;
}

}  // namespace

std::optional<Array> library_transform(Kind kind, const Array& x, const std::vector<int>& axes,
                                       const Shape& lengths) {
  if (!has_library(x)) return std::nullopt;
  if (std::ranges::adjacent_find(axes, [](int axis, int next) { return next != axis + 1; }) == axes.end()) {
    std::optional<Array> result = run_library(kind, x, static_cast<std::size_t>(axes[0]), lengths);
    if (result || axes.back() == x.ndim() - 1) return result;
  }
  std::vector<int> last_axes;
  for (int axis = x.ndim() - static_cast<int>(axes.size()); axis < x.ndim(); ++axis)
    last_axes.push_back(axis);
  const std::optional<Array> result =
      run_library(kind, moveaxis(x, axes, last_axes), static_cast<std::size_t>(last_axes[0]), lengths);
  return result ? std::optional(moveaxis(*result, last_axes, axes)) : std::nullopt;
}

}  // namespace phalanx::ops
