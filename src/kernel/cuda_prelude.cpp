// The types and helper functions that generated CUDA C++ and HIP begin with.
#include <string_view>

#include <fmt/format.h>

#include "kernel/cuda_source.hpp"

namespace phalanx::kernel {
namespace {

// A conversion to or from a half may drop the sign of a NaN, which `signed_as` puts back.
constexpr std::string_view kTypes = R"(typedef signed char i8;
typedef short i16;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned long long u64;
enum class f16 : u16 {};
enum class bf16 : u16 {};
#define FN static __device__ __forceinline__
template <class T, int N> struct alignas(sizeof(T) * N) Wide { T at[N]; };
template <class To, class From> FN To reinterpret(From a) {
  union { From from; To to; } both{a};
  return both.to;
}
FN unsigned bits(int a) { return a; }
FN unsigned bits(unsigned a) { return a; }
FN u64 bits(i64 a) { return a; }
FN u64 bits(u64 a) { return a; }
FN float widen(bf16 a) { return __uint_as_float(unsigned(a) << 16); }
FN bool sign_bit(float a) { return reinterpret<int>(a) < 0; }
FN bool sign_bit(double a) { return reinterpret<i64>(a) < 0; }
FN float flip_sign(float a) { return reinterpret<float>(reinterpret<unsigned>(a) ^ 1u << 31); }
FN double flip_sign(double a) { return reinterpret<double>(reinterpret<u64>(a) ^ 1ull << 63); }
FN float drop_sign(float a) { return reinterpret<float>(reinterpret<unsigned>(a) & ~0u >> 1); }
FN double drop_sign(double a) { return reinterpret<double>(reinterpret<u64>(a) & ~0ull >> 1); }
template <class H> FN H signed_as(H half, float a) { return H((u16(half) & 0x7fff) | (__float_as_uint(a) >> 16 & 0x8000)); }
FN float signed_as(float a, f16 half) { return copysign(a, __uint_as_float(unsigned(half) << 16)); }
template <class T> FN T larger(T a, T b) { return (a > b) | (a != a) ? a : b; }
template <class T> FN T smaller(T a, T b) { return (a < b) | (a != a) ? a : b; }
FN bf16 round_by_bits(float a) {
  const unsigned b = __float_as_uint(a);
  return bf16(a != a ? b >> 16 | 0x7fff : (b + 0x7fff + (b >> 16 & 1)) >> 16);
}
)";

// NVIDIA's conversions to integers saturate, but do not all give 0 for NaN.
constexpr std::string_view kCuda = R"ptx(#define shuffle(a, lane) __shfl_sync(~0u, a, lane)
#define shuffle_xor(a, mask) __shfl_xor_sync(~0u, a, mask)
#if __CUDA_ARCH__ >= 800
FN float larger(float a, float b) { asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
FN float smaller(float a, float b) { asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
#endif
FN float widen(f16 a) {
  const u16 b = u16(a);
  float r;
  asm("cvt.f32.f16 %0, %1;" : "=f"(r) : "h"(b));
  return r;
}
FN f16 round_to_f16(float a) {
  u16 r;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(r) : "f"(a));
  return f16(r);
}
FN bf16 round_to_bf16(float a) {
#if __CUDA_ARCH__ >= 800
  u16 r;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(r) : "f"(a));
  return bf16(r);
#else
  return round_by_bits(a);
#endif
}
#define SATURATE(T, name)                                               \
  FN T saturate_##T(float a) { return a != a ? 0 : __float2##name(a); } \
  FN T saturate_##T(double a) { return a != a ? 0 : __double2##name(a); }
SATURATE(int, int_rz)
SATURATE(unsigned, uint_rz)
SATURATE(i64, ll_rz)
SATURATE(u64, ull_rz)
)ptx";

// HIP's conversions to integers are plain casts, which are undefined out of range. Without the empty `asm`,
// its compiler joins a multiply or a divide with the rounding to float16, and the result can differ.
constexpr std::string_view kHip = R"(#define shuffle __shfl
#define shuffle_xor __shfl_xor
FN float widen(f16 a) { return float(reinterpret<_Float16>(a)); }
FN f16 round_to_f16(float a) {
#ifdef __AMDGCN__
  asm("" : "+v"(a));
#endif
  return reinterpret<f16>(_Float16(a));
}
FN bf16 round_to_bf16(float a) { return round_by_bits(a); }
#define SATURATE(T, low, high)                                           \
  template <class F> FN T saturate_##T(F a) {                            \
    return a != a ? 0 : a <= F(low) ? low : a >= F(high) ? high : T(a); \
  }
SATURATE(int, int(1u << 31), int(~0u >> 1))
SATURATE(unsigned, 0u, ~0u)
SATURATE(i64, i64(1ull << 63), i64(~0ull >> 1))
SATURATE(u64, 0ull, ~0ull)
)";

// NVIDIA's hypot of the largest double and a small one is infinite.
constexpr std::string_view kArithmetic = R"(template <class T> FN T int_quotient(T a, T b) {
  if (b == 0) return 0;
  if (b == -1) return -bits(a);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}
template <class T> FN T int_remainder(T a, T b) {
  if (b == 0 || b == -1) return 0;
  const T r = a % b;
  return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}
template <class T> FN T int_power(T a, T b) {
  if (b < 0) return a == 1 || a == -1 ? (b & 1 ? a : 1) : 0;
  T r = 1;
  for (; b != 0; b >>= 1, a = bits(a) * bits(a)) if (b & 1) r = bits(r) * bits(a);
  return r;
}
template <class T> FN T float_remainder(T a, T b) {
  const T r = fmod(a, b);
  if (r == 0) return copysign(T(0), b);
  return (r < 0) != (b < 0) ? r + b : r;
}
template <class T> FN T hypotenuse(T a, T b) {
  const T x = fabs(a), y = fabs(b), negligible = T(0x1p-27);
  return y <= x * negligible ? x : x <= y * negligible ? y : hypot(x, y);
}
template <class T> FN T float_quotient(T a, T b) {
  if (b == 0 || isinf(a) || isinf(b)) return a / b;
  const T r = fmod(a, b);
  const T q = (a - r) / b - T(r != 0 && (r < 0) != (b < 0));
  if (q == 0) return copysign(T(0), a / b);
  const T whole = floor(q);
  return q - whole > T(0.5) ? whole + 1 : whole;
}
)";

// An element of 8 or 16 bits is added to by exchanging the aligned word that holds it.
constexpr std::string_view kAtomicAdd = R"(template <class T> FN T plus(T a, T b) { return T(a + b); }
FN f16 plus(f16 a, f16 b) { return round_to_f16(widen(a) + widen(b)); }
FN bf16 plus(bf16 a, bf16 b) { return round_to_bf16(widen(a) + widen(b)); }
template <class T> FN T add_in_word(T* p, T a) {
  const unsigned byte = u64(p) & 3, shift = 8 * byte, mask = ((1u << 8 * sizeof(T)) - 1) << shift;
  unsigned* const word = (unsigned*)((u8*)p - byte);
  for (unsigned seen = *(volatile unsigned*)word;;) {
    const unsigned expected = seen;
    const T old = T((seen & mask) >> shift);
    seen = atomicCAS(word, expected, (expected & ~mask) | (unsigned(plus(old, a)) << shift & mask));
    if (seen == expected) return old;
  }
}
template <class T> FN T add_at(T* p, T a) { return atomicAdd(p, a); }
FN i64 add_at(i64* p, i64 a) { return atomicAdd((u64*)p, (u64)a); }
)";

}  // namespace

std::string cuda_prelude(Dialect dialect) {
  return fmt::format("{}{}{}{}", kTypes, dialect == Dialect::Cuda ? kCuda : kHip, kArithmetic, kAtomicAdd);
}

}  // namespace phalanx::kernel
