// cuFFT, as plain sums. It takes the liberties that the real one may take, and refuses what that leaves
// undefined. FAKE_GPU_PLANS is the most plans that may exist at once.
#include <algorithm>
#include <complex>
#include <cstring>
#include <map>
#include <numbers>
#include <vector>

#include "backend/cuda_hip/cufft.hpp"
#include "support/fake_gpu/fake.hpp"

namespace phalanx::testing::fake {
namespace {

using Number = std::complex<double>;

constexpr int kInvalidValue = 4;
constexpr int kInternalError = 5;
constexpr std::size_t kWorkspaceBytes = 3 << 20;

struct Plan {
  bool allocates = true;
  int type = 0;
  std::vector<long long> lengths;
  long long size = 1;
  long long batch = 0;
  long long stride = 1;
  long long distance = 0;  ///< 0 for the dense layout.
  void* stream = nullptr;
  void* workspace = nullptr;

  [[nodiscard]] long long terms() const { return (lengths.back() / 2) + 1; }

  /// Of point `i` of a transform, if `row` of each last axis are stored.
  [[nodiscard]] long long position(long long transform, long long i, long long row) const {
    const long long last = lengths.back();
    return (transform * (distance != 0 ? distance : size / last * row)) +
           (((i / last * row) + (i % last)) * stride);
  }

  [[nodiscard]] Number sum(const std::vector<Number>& points, long long k, int direction) const {
    Number total;
    for (long long j = 0; j < size; ++j) {
      double turns = 0;
      for (long long step = size; const long long n : lengths) {
        step /= n;
        turns += static_cast<double>((j / step % n) * (k / step % n) % n) / static_cast<double>(n);
      }
      total += points[j] * std::polar(1.0, direction * 2 * std::numbers::pi * turns);
    }
    return total;
  }
};

std::map<int, Plan> plans;

template <class From, class To>
int execute(int handle, int type, From* from, To* to, int direction) {
  constexpr bool kFromReal = std::is_floating_point_v<From>;
  constexpr bool kToReal = std::is_floating_point_v<To>;
  const Plan& plan = plans.at(handle);
  const bool aligned = reinterpret_cast<std::uintptr_t>(from) % std::max(sizeof(From), sizeof(To)) == 0;
  if (plan.type != type || !is_current(plan.stream) || plan.workspace == nullptr || !aligned ||
      (kToReal && plan.lengths.size() > 1)) {
    return kInvalidValue;
  }
  std::memset(plan.workspace, 0xFF, kWorkspaceBytes);
  const long long n = plan.lengths.back();
  for (long long each = 0; each < plan.batch; ++each) {
    std::vector<Number> points;
    for (long long j = 0; j < plan.size; ++j) {
      if (kToReal && j >= plan.terms()) {
        points.push_back(std::conj(points[n - j]));
        continue;
      }
      From& point = from[plan.position(each, j, kToReal ? plan.terms() : n)];
      points.emplace_back(point);
      if (kToReal && 2 * j % n == 0 && points.back().imag() != 0) return kInvalidValue;
      if (kToReal || (kFromReal && plan.stride != 1)) point = -1;
    }
    for (long long k = 0; k < plan.size; ++k) {
      if (kFromReal && k % n >= plan.terms()) continue;
      To& result = to[plan.position(each, k, kFromReal ? plan.terms() : n)];
      if constexpr (kToReal) {
        result = static_cast<To>(plan.sum(points, k, direction).real());
      } else {
        result = static_cast<To>(plan.sum(points, k, direction));
      }
    }
  }
  return 0;
}

struct Served {
  static int create(int* made) {
    if (std::ssize(plans) >= setting("FAKE_GPU_PLANS", 1000)) return kInternalError;
    *made = plans.empty() ? 1 : plans.rbegin()->first + 1;
    return plans[*made], 0;
  }
  static int destroy(int plan) { return plans.erase(plan) == 1 ? 0 : kInvalidValue; }
  static int set_allocation(int plan, int allocates) { return plans.at(plan).allocates = allocates != 0, 0; }
  static int set_stream(int plan, void* stream) { return plans.at(plan).stream = stream, 0; }
  static int set_workspace(int plan, void* memory) { return plans.at(plan).workspace = memory, 0; }

  static int make_plan(int handle, int rank, const long long* lengths, const long long* input,
                       long long stride, long long distance, const long long* output, long long output_stride,
                       long long output_distance, int type, long long batch, std::size_t* workspace_bytes) {
    Plan& plan = plans.at(handle);
    if (plan.allocates || rank < 1 || rank > 3 || batch < 1) return kInvalidValue;
    if (input != nullptr) {
      if (input != output || !std::equal(input, input + rank, lengths) || stride != output_stride ||
          distance != output_distance) {
        return kInvalidValue;
      }
      plan.stride = stride;
      plan.distance = distance;
    }
    plan.type = type;
    plan.lengths.assign(lengths, lengths + rank);
    for (const long long n : plan.lengths) plan.size *= n;
    plan.batch = batch;
    return *workspace_bytes = kWorkspaceBytes, 0;
  }

  template <class T, int kType>
  static int complex(int plan, void* from, void* to, int direction) {
    return execute(plan, kType, static_cast<std::complex<T>*>(from), static_cast<std::complex<T>*>(to),
                   direction);
  }
  template <class T, int kType>
  static int from_real(int plan, T* from, void* to) {
    return execute(plan, kType, from, static_cast<std::complex<T>*>(to), kFftForward);
  }
  template <class T, int kType>
  static int to_real(int plan, void* from, T* to) {
    return execute(plan, kType, static_cast<std::complex<T>*>(from), to, kFftInverse);
  }
  static constexpr auto complex32 = complex<float, kFftComplex32>, complex64 = complex<double, kFftComplex64>;
  static constexpr auto from_real32 = from_real<float, kFftFromReal32>;
  static constexpr auto from_real64 = from_real<double, kFftFromReal64>;
  static constexpr auto to_real32 = to_real<float, kFftToReal32>;
  static constexpr auto to_real64 = to_real<double, kFftToReal64>;
};

}  // namespace

PHALANX_CUFFT_FUNCTIONS(PHALANX_SERVE)

}  // namespace phalanx::testing::fake
