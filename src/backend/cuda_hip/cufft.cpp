// Fourier transforms with cuFFT.
#include "backend/cuda_hip/cufft.hpp"

#include <vector>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "backend/cuda_hip/nvidia.hpp"
#include "backend/fft.hpp"
#include "backend/loss.hpp"

namespace phalanx::backend::cuda_hip {
namespace {

using Kind = Transform::Kind;

constexpr std::size_t kMostAxes = 3;

template <class Signature, class... Arguments>
void call_cufft(const Function<Signature>& function, Arguments... arguments) {
  if (const int status = function(arguments...); status != 0)
    throw DriverError(status, function.name, "an error of cuFFT");
}

int type_of(const Transform& transform) {
  const bool single = transform.dtype == DType::Float32;
  if (transform.kind == Kind::FromReal) return single ? kFftFromReal32 : kFftFromReal64;
  if (transform.kind == Kind::ToReal) return single ? kFftToReal32 : kFftToReal64;
  return single ? kFftComplex32 : kFftComplex64;
}

class CufftPlan final : public FftPlan {
 public:
  /// This and `make` need the device to be current.
  CufftPlan(const Queue& queue, const CufftApi& api) : queue_(queue), api_(api) {
    call_cufft(api_.create, &handle_);
  }
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;

  ~CufftPlan() override {
    ignoring_loss([&] {
      const Current current = queue_.enter();
      // Work that has started may still read its tables.
      if (has_run_) queue_.call(queue_.driver().stream_synchronize, queue_.stream());
      api_.destroy(handle_);
    });
  }

  /// Either `outer` or `inner` is 1.
  void make(const Transform& transform) {
    type_ = type_of(transform);
    direction_ = transform.kind == Kind::Inverse ? kFftInverse : kFftForward;
    std::vector<long long> lengths(transform.lengths.begin(), transform.lengths.end());
    // Without a layout, the transforms lie densely one after another, and strides and distances are ignored.
    long long* layout = transform.inner == 1 ? nullptr : lengths.data();
    call_cufft(api_.set_allocation, handle_, 0);
    call_cufft(api_.make_plan, handle_, static_cast<int>(lengths.size()), lengths.data(), layout,
               transform.inner, 1, layout, transform.inner, 1, type_, transform.outer * transform.inner,
               &workspace_bytes_);
    call_cufft(api_.set_stream, handle_, queue_.stream());
  }

  [[nodiscard]] std::size_t workspace_bytes() const override { return workspace_bytes_; }

  void run(Handle input, std::size_t offset, Handle output, Handle workspace) override {
    const Current current = queue_.enter();
    void* from = static_cast<std::byte*>(input) + offset;
    call_cufft(api_.set_workspace, handle_, workspace);
    has_run_ = true;
    switch (type_) {
      case kFftComplex32: return call_cufft(api_.complex32, handle_, from, output, direction_);
      case kFftComplex64: return call_cufft(api_.complex64, handle_, from, output, direction_);
      case kFftFromReal32: return call_cufft(api_.from_real32, handle_, static_cast<float*>(from), output);
      case kFftFromReal64: return call_cufft(api_.from_real64, handle_, static_cast<double*>(from), output);
      case kFftToReal32: return call_cufft(api_.to_real32, handle_, from, static_cast<float*>(output));
      default: return call_cufft(api_.to_real64, handle_, from, static_cast<double*>(output));
    }
  }

 private:
  const Queue& queue_;
  CufftApi api_;
  int handle_ = 0;
  int type_ = 0;
  int direction_ = 0;
  std::size_t workspace_bytes_ = 0;
  bool has_run_ = false;
};

class Cufft final : public Fft {
 public:
  Cufft(const Queue& queue, const CufftApi& api) : queue_(queue), api_(api) {}

 private:
  std::shared_ptr<FftPlan> make_plan(const Transform& transform) override {
    // A plan has one distance between its transforms, and one of strided reals may overwrite them.
    const bool is_real = transform.kind == Kind::FromReal || transform.kind == Kind::ToReal;
    if (transform.lengths.size() > kMostAxes || (transform.inner > 1 && (transform.outer > 1 || is_real)))
      return nullptr;
    const Current current = queue_.enter();
    try {
      auto plan = std::make_shared<CufftPlan>(queue_, api_);
      plan->make(transform);
      return plan;
    } catch (const DriverError& error) {
      // The portable kernel takes any size, and only memory of the pool, which can give up its cache.
      for (const int refusal : {kFftNoMemory, kFftInvalidSize, kFftNotImplemented, kFftNotSupported}) {
        if (error.code == refusal) return nullptr;
      }
      throw;
    }
  }

  const Queue& queue_;
  CufftApi api_;
};

}  // namespace

std::unique_ptr<Fft> load_cufft(const Queue& queue) {
  const core::Library library(lagging_search("PHALANX_CUFFT_LIBRARY", "cufft", queue.driver().release()));
  CufftApi api;
  PHALANX_CUFFT_FUNCTIONS(PHALANX_BIND)
  return std::make_unique<Cufft>(queue, api);
}

}  // namespace phalanx::backend::cuda_hip
