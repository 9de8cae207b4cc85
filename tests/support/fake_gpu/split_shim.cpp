// Plain C++ in the place of the PTX in a split product. A copy is made at once, and so as early as it could
// be, and a thread that waits lets the others run.
#include "support/fake_gpu/machine.hpp"

namespace phalanx::testing::fake {

std::string_view split_shim() {
  return R"(
struct alignas(8) uint2 { unsigned x, y; };
struct alignas(8) float2 { float x, y; };
struct alignas(16) uint4 { unsigned x, y, z, w; };
struct alignas(16) float4 { float x, y, z, w; };

inline unsigned __reduce_max_sync(unsigned all, unsigned a) {
  for (int mask = 16; mask > 0; mask /= 2) a = max(a, __shfl_xor_sync(all, a, mask));
  return a;
}
inline unsigned __reduce_min_sync(unsigned all, unsigned a) { return ~__reduce_max_sync(all, ~a); }
inline unsigned round_pair(float low, float high) {
  return ptx::bf16_f32(low) | unsigned(ptx::bf16_f32(high)) << 16;
}

struct Barrier { int expected, arrived; };
inline void expect(Barrier* barrier, int arrivals) { *barrier = {arrivals, 0}; }
inline void await(Barrier* barrier, int round) {
  while (barrier->arrived / barrier->expected % 2 == round % 2) __syncthreads();
}

inline void fetch(char* stage, const char* a, const char* b, Barrier* full) {
  __builtin_memcpy(stage, a, 3 * 8192);
  __builtin_memcpy(stage + 3 * 8192, b, 3 * 8192);
  ++full->arrived;
}

#define QUICK __attribute__((optimize("O3"), no_sanitize("undefined")))
QUICK static void join_parts(float* terms, const char* block, int line) {
  for (int term = 0; term < 32; ++term) {
    const unsigned short* part = (const unsigned short*)block + (term / 8 * 128 + line) * 8 + term % 8;
    terms[term] = __uint_as_float(unsigned(part[0]) << 16) +
                  (__uint_as_float(unsigned(part[4096]) << 16) + __uint_as_float(unsigned(part[8192]) << 16));
  }
}
QUICK static void add_products(float (&d)[64], const char* stage, Barrier* empty) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  float a[2][32], b[32];
  for (int row = 0; row < 2; ++row) join_parts(a[row], stage, warp * 16 + row * 8 + lane / 4);
  for (int column = 0; column < 32; ++column) {
    join_parts(b, stage + 3 * 8192, column / 2 * 8 + lane % 4 * 2 + column % 2);
    for (int row = 0; row < 2; ++row) {
      double sum = 0;
      for (int term = 0; term < 32; ++term) sum += double(a[row][term]) * b[term];
      d[column / 2 * 4 + row * 2 + column % 2] += sum;
    }
  }
  if (lane == 0) ++empty->arrived;
}
)";
}

}  // namespace phalanx::testing::fake
