#include "backend/gpu_backend.hpp"

#include <utility>

#include "backend/plain_host_link.hpp"
#include "backend/portable_blas.hpp"
#include "backend/portable_ordering.hpp"

namespace phalanx::backend {

std::int64_t GpuBackend::choose_span(const kernel::Plan& plan) const {
  return kernel::choose_span(plan, shape_);
}

Blas* GpuBackend::blas(DType dtype) {
  if (dtype == DType::Bool) return nullptr;
  if (core::is_inexact(dtype)) {
    if (Blas* vendor = vendor_blas(); vendor != nullptr && vendor->takes(dtype)) return vendor;
  }
  if (core::is_complex(dtype)) return nullptr;
  if (!portable_blas_) portable_blas_ = std::make_unique<PortableBlas>(*this, traits(), shape_.processors);
  return portable_blas_.get();
}

Ordering* GpuBackend::ordering() {
  if (!ordering_) ordering_ = portable_ordering(*this, shape_);
  return ordering_.get();
}

HostLink* GpuBackend::host_link() {
  if (!plain_link_) plain_link_ = plain_host_link(*this);
  return plain_link_.get();
}

void GpuBackend::run(const kernel::Plan& plan, std::span<const Handle> bindings) {
  start(prepare(plan), plan, bindings);
}

PlanRoutine GpuBackend::routine(const kernel::Plan& plan) {
  return [this, &plan, launch = prepare(plan)](std::span<const Handle> bindings) {
    start(launch, plan, bindings);
  };
}

void GpuBackend::start(const Launch& launch, const kernel::Plan& /*plan*/, std::span<const Handle> bindings) {
  launch.kernel->launch(launch.groups, bindings, launch.parameters);
}

Work GpuBackend::bind(kernel::Plan plan, std::vector<Handle> bindings) {
  return [launch = prepare(plan), bindings = std::move(bindings)] {
    launch.kernel->launch(launch.groups, bindings, launch.parameters);
  };
}

GpuBackend::Launch GpuBackend::prepare(const kernel::Plan& plan) {
  const kernel::Schedule schedule = kernel::choose_schedule(plan, shape_);
  std::string key = kernel::kernel_key(plan, schedule);
  auto found = kernels_.find(key);
  if (found == kernels_.end()) {
    kernel::Lowered lowered = kernel::lower(plan, schedule, shape_);
    found =
        kernels_.emplace(std::move(key), Cached{compile_plan(lowered.program), std::move(lowered.arguments)})
            .first;
  }
  const kernel::Geometry geometry = kernel::geometry(plan, schedule, shape_);
  std::vector<core::Bits> parameters;
  parameters.reserve(found->second.arguments.size());
  for (const kernel::Argument& argument : found->second.arguments)
    parameters.push_back(argument(plan, geometry));
  return {found->second.kernel.get(), geometry.groups, std::move(parameters)};
}

}  // namespace phalanx::backend
