// The built-in names of CUDA C++ and HIP, for the host's compiler. It includes no header, to compile quickly.
#include "support/fake_gpu/machine.hpp"

namespace phalanx::testing::fake {

std::string_view shim() {
  return R"(
namespace fake {
typedef unsigned long long Word;
struct Index { unsigned x, y, z; };
struct Machine {
  Index thread, group, threads, groups;
  int lanes;
  void* shared;
  void (*barrier)();
  Word (*exchange)(Word value, int lane);
};
struct Kernel { void* address; void (*run)(Machine*, void**); const unsigned long* parameter_bytes; bool cooperates; };
static Machine* machine;

template <class... P> struct Parameters {
  static constexpr unsigned long bytes[] = {sizeof(P)..., 0};
  template <auto kernel> static void run(Machine* on, void** arguments) {
    struct Call { Call(P... given) { kernel(given...); } };
    machine = on;
    Call{*(P*)*arguments++...};
  }
};
template <class... P> Parameters<P...> parameters(void (*)(P...));
template <auto kernel> Kernel describe(bool cooperates) {
  typedef decltype(parameters(kernel)) P;
  return {(void*)kernel, P::template run<kernel>, P::bytes, cooperates};
}

template <class T> T from_lane(T a, int lane) {
  Word word = 0;
  __builtin_memcpy(&word, &a, sizeof a);
  word = machine->exchange(word, lane);
  __builtin_memcpy(&a, &word, sizeof a);
  return a;
}
inline int own_thread() {
  return machine->thread.x + machine->threads.x * (machine->thread.y + machine->threads.y * machine->thread.z);
}
template <class T> T replace(T* p, T a) { const T old = *p; *p = a; return old; }
}

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define threadIdx fake::machine->thread
#define blockIdx fake::machine->group
#define blockDim fake::machine->threads
#define gridDim fake::machine->groups
#define warpSize fake::machine->lanes
#define __syncthreads() fake::machine->barrier()

#define __uint_as_float(a) __builtin_bit_cast(float, unsigned(a))
#define __float_as_uint(a) __builtin_bit_cast(unsigned, a)
#define __longlong_as_double(a) __builtin_bit_cast(double, fake::Word(a))
#define isinf __builtin_isinf
#define isfinite __builtin_isfinite
#define MATH(name)                                                                                   \
  template <class... T> static float name(float a, T... b) { return __builtin_##name##f(a, b...); } \
  template <class... T> static double name(double a, T... b) { return __builtin_##name(a, b...); }
MATH(fabs) MATH(sqrt) MATH(exp) MATH(expm1) MATH(log) MATH(log1p) MATH(log2) MATH(log10) MATH(sin) MATH(cos)
MATH(tan) MATH(asin) MATH(acos) MATH(atan) MATH(sinh) MATH(cosh) MATH(tanh) MATH(erf) MATH(floor) MATH(ceil)
MATH(rint) MATH(trunc) MATH(pow) MATH(atan2) MATH(fmod) MATH(copysign) MATH(fma)
MATH(asinh) MATH(acosh) MATH(atanh) MATH(hypot) MATH(nextafter)
template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a > b ? a : b; }

template <class T> T atomicAdd(T* p, T a) { return fake::replace(p, T(*p + a)); }
inline int atomicAdd(int* p, int a) { return fake::replace(p, int(*p + unsigned(a))); }
template <class T> T atomicMin(T* p, T a) { return fake::replace(p, min(*p, a)); }
template <class T> T atomicMax(T* p, T a) { return fake::replace(p, max(*p, a)); }
template <class T> T atomicAnd(T* p, T a) { return fake::replace(p, *p & a); }
template <class T> T atomicOr(T* p, T a) { return fake::replace(p, *p | a); }
template <class T> T atomicXor(T* p, T a) { return fake::replace(p, *p ^ a); }
template <class T> T atomicExch(T* p, T a) { return fake::replace(p, a); }
template <class T> T atomicCAS(T* p, T expected, T a) { return fake::replace(p, *p == expected ? a : *p); }

#ifdef FAKE_HIP
#define __shfl fake::from_lane
#define __shfl_xor(a, mask) fake::from_lane(a, fake::own_thread() ^ (mask))
#else
#define __shfl_sync(all, a, lane) fake::from_lane(a, lane)
#define __shfl_xor_sync(all, a, mask) fake::from_lane(a, fake::own_thread() ^ (mask))
// These saturate. NaN gives a value that no test expects.
#define CONVERT(name, T, low, high)                                                                  \
  inline T __double2##name(double a) { return a != a ? 77 : a <= low ? low : a >= high ? high : (T)a; } \
  inline T __float2##name(float a) { return __double2##name(a); }
CONVERT(int_rz, int, -__INT_MAX__ - 1, __INT_MAX__)
CONVERT(uint_rz, unsigned, 0u, ~0u)
CONVERT(ll_rz, long long, -__LONG_LONG_MAX__ - 1, __LONG_LONG_MAX__)
CONVERT(ull_rz, fake::Word, 0ull, ~0ull)
namespace ptx {
typedef _Float16 Half;
inline float f32_f16(unsigned short a) { return __builtin_bit_cast(Half, a); }
inline unsigned short f16_f32(float a) { return __builtin_bit_cast(unsigned short, Half(a)); }
inline unsigned short bf16_f32(float a) {
  const unsigned high = __float_as_uint(a) >> 16, low = __float_as_uint(a) & 0xffff;
  return a != a ? 0x7fff : high + (low > 0x8000 || (low == 0x8000 && high % 2 == 1));
}
}
#endif
#line 1 "kernel.cu"
)";
}

}  // namespace phalanx::testing::fake
