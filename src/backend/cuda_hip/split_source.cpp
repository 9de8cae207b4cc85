// A float32 is exactly the sum of three bfloat16, so a product is nine products of parts. The three smallest
// lie below float32's rounding, and are dropped. Tensor cores truncate as they add, so they sum only the
// kDepth terms of one step, with the small products first. Ordinary additions join the steps, and hand what
// they round away to the next step, as in Kahan's summation.
#include "backend/cuda_hip/split_source.hpp"

#include <string_view>

#include <fmt/format.h>

namespace phalanx::backend::cuda_hip::split {
namespace {

constexpr std::string_view kLayout = R"cuda(
typedef long long Index;
constexpr int kPartBytes = kSide * kDepth * 2;
constexpr int kBlockBytes = 3 * kPartBytes;

// Where eight terms of a line lie in a part. Tensor cores read 8 lines by 8 terms from 128 bytes in a row.
__device__ constexpr int place(int line, int octet) { return (octet * kSide + line) * 16; }
__device__ inline int count_of(int unit, int extent) { return (extent - 1) / unit + 1; }
)cuda";

constexpr std::string_view kSplitOperand = R"cuda(
#ifdef __CUDACC__
__device__ inline unsigned round_pair(float low, float high) {
  unsigned pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}
#endif

// Gives the nearest bfloat16 of each, and leaves the rest.
__device__ inline unsigned take_part(float& low, float& high) {
  const unsigned pair = round_pair(low, high);
  low -= __uint_as_float(pair << 16);
  high -= __uint_as_float(pair & 0xffff0000);
  return pair;
}

__device__ inline uint2 range_in_warp(uint2 range) {
  return {__reduce_max_sync(~0u, range.x), __reduce_min_sync(~0u, range.y)};
}

__global__ void __launch_bounds__(kOperandThreads)
    split_operand(const float* __restrict__ x, char* __restrict__ blocks, uint2* __restrict__ ranges,
                  int lines, int k, Index line_stride, Index k_stride, Index batch_stride) {
  const unsigned steps = count_of(kDepth, k), panels = count_of(kSide, lines), panel = blockIdx.x / steps;
  // Neighbouring threads read neighbouring memory.
  const int line = k_stride == 1 ? threadIdx.x / 4 : threadIdx.x % kSide;
  const int octet = k_stride == 1 ? threadIdx.x % 4 : threadIdx.x / kSide;
  const Index i = Index(panel % panels) * kSide + line, j = Index(blockIdx.x % steps) * kDepth + octet * 8;
  x += panel / panels * batch_stride + i * line_stride + j * k_stride;
  const Index present = i < lines ? k - j : 0;
  float v[8];
  if (present >= 8 && k_stride == 1 && Index(x) % 16 == 0) {
    const float4 p = ((const float4*)x)[0], q = ((const float4*)x)[1];
    v[0] = p.x, v[1] = p.y, v[2] = p.z, v[3] = p.w, v[4] = q.x, v[5] = q.y, v[6] = q.z, v[7] = q.w;
  } else {
#pragma unroll
    for (int e = 0; e < 8; ++e) v[e] = e < present ? x[e * k_stride] : 0;
  }

  // The bits of the largest magnitude, and of the float below the least one. That of a zero wraps around.
  constexpr unsigned kInfinity = 0x7f800000, kRoundsToInfinity = 0x7f7f8000;
  uint2 range{0, kInfinity};
#pragma unroll
  for (int e = 0; e < 8; ++e) {
    const unsigned bits = __float_as_uint(v[e]) & 0x7fffffff;
    range = {max(range.x, bits), min(range.y, bits - 1)};
  }

  char* to = blocks + Index(blockIdx.x) * kBlockBytes + place(line, octet);
#pragma unroll
  for (int part = 0; part < 3; ++part) {
    *(uint4*)(to + part * kPartBytes) = {take_part(v[0], v[1]), take_part(v[2], v[3]), take_part(v[4], v[5]),
                                         take_part(v[6], v[7])};
  }

  __shared__ uint2 of_warp[kOperandThreads / 32];
  range = range_in_warp(range);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = range;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  range = range_in_warp(of_warp[threadIdx.x % (kOperandThreads / 32)]);
  if (threadIdx.x == 0) ranges[blockIdx.x] = {range.x < kRoundsToInfinity ? range.x : kInfinity, range.y};
}
)cuda";

constexpr std::string_view kInstructions = R"cuda(
#ifdef __CUDACC__
// The parts in each of the six products, from the smallest.
__device__ constexpr int part_of_a(int product) { return "\2\0\1\1\0\0"[product]; }
__device__ constexpr int part_of_b(int product) { return "\0\2\1\0\1\0"[product]; }

typedef unsigned long long Barrier;

__device__ inline unsigned address(const void* shared) { return __cvta_generic_to_shared(shared); }

__device__ inline void expect(Barrier* barrier, int arrivals) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1; fence.proxy.async;"
               ::"r"(address(barrier)), "r"(arrivals) : "memory");
}

// Until the barrier has had all arrivals of this round.
__device__ inline void await(Barrier* barrier, int round) {
  unsigned done;
  do {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(address(barrier)), "r"(round & 1) : "memory");
  } while (!done);
}

// Starts to copy a block of each operand. It counts as one arrival when both are there.
__device__ inline void fetch(char* stage, const char* a, const char* b, Barrier* full) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address(full)), "n"(2 * kBlockBytes)
               : "memory");
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                 ::"r"(address(stage) + side * kBlockBytes), "l"(side == 0 ? a : b), "n"(kBlockBytes),
                   "r"(address(full)) : "memory");
  }
}

// The address, and the strides of 8 terms and of 8 lines, in units of 16 bytes.
__device__ inline Index descriptor(unsigned at) {
  return at / 16 | Index(place(0, 1) / 16) << 16 | Index(place(8, 0) / 16) << 32;
}

#define D4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define D16(i) D4(i), D4(i + 4), D4(i + 8), D4(i + 12)
#define D64 D16(0), D16(16), D16(32), D16(48)

__device__ inline void meet_other_team(bool here) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p bar.sync 1, 256; }" ::"r"(int(here)) : "memory");
}

// Adds the products of a stage to `d`. Then the warp counts as one arrival.
__device__ inline void add_products(float (&d)[64], const char* stage, Barrier* empty) {
  // A team of four warps issues each instruction together. The shuffle tells the compiler that they agree.
  const int team = __shfl_sync(~0u, threadIdx.x / 128, 0);
  const Index a = descriptor(address(stage) + place(team * 64, 0));
  const Index b = descriptor(address(stage) + kBlockBytes);
  // The second team starts when the first has issued, so one has the tensor cores while the other adds.
  meet_other_team(team == 1);
  asm volatile("wgmma.fence.sync.aligned;" : D64 :: "memory");
#pragma unroll
  for (int i = 0; i < 12; ++i) {
    const int half = place(0, i % 2 * 2);
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {"
        "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,"
        "%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,"
        "%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63}, %64, %65, 1, 1, 1, 0, 0;"
        : D64
        : "l"(a + (part_of_a(i / 2) * kPartBytes + half) / 16),
          "l"(b + (part_of_b(i / 2) * kPartBytes + half) / 16));
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  meet_other_team(team == 0);
  asm volatile("wgmma.wait_group.sync.aligned 0;" : D64 :: "memory");
  if (threadIdx.x % 32 == 0)
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(empty)) : "memory");
}
#endif
)cuda";

constexpr std::string_view kMultiplyParts = R"cuda(
// Each of these warps has 16 rows of the tile. One thread of a further warp fetches the blocks.
constexpr int kAddingWarps = kSide / 16;
// Tiles go down bands of so many, so that those that run together share their blocks in the cache.
constexpr int kBand = 8;

struct Bounds {
  bool finite;  // No part is infinite or NaN, and no order of adding could overflow.
  float floor;  // A smaller result may have lost more than its rounding to underflow.
};

// Of a tile, from the largest (x) and least (y) magnitudes in its blocks. A whole warp calls it.
__device__ inline Bounds bounds_of(const float2* a_ranges, const float2* b_ranges, int steps) {
  float reach = 0, floor = 0;
  for (int step = threadIdx.x % 32; step < steps; step += 32) {
    const float2 a = a_ranges[step], b = b_ranges[step];
    reach += a.x * b.x * kDepth;
    // The floor is 2^26 times the loss. A number below 2^-110 loses up to 2^-134, since bfloat16 ends there.
    // Tiny products of parts lose a few times 2^-149.
    if (a.y < 0x1p-110f) floor += b.x * (kDepth * 0x1p-108f);
    if (b.y < 0x1p-110f) floor += a.x * (kDepth * 0x1p-108f);
    if (a.y * b.y < 0x1p-100f) floor += kDepth * 0x1p-121f;
  }
  for (int lanes = 16; lanes > 0; lanes /= 2) {
    reach += __shfl_xor_sync(~0u, reach, lanes);
    floor += __shfl_xor_sync(~0u, floor, lanes);
  }
  return {reach < 0x1p127f, floor};
}

// Stores a thread's sums, which are pairs of neighbours in two rows. Gives whether any is below `floor`.
__device__ inline bool store(const float (&sums)[64], float* tile, int rows, int columns, int n,
                             float floor) {
  bool below = false;
#pragma unroll
  for (int e = 0; e < 64; e += 2) {
    const int i = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + e / 2 % 2 * 8;
    const int j = threadIdx.x % 4 * 2 + e / 4 * 8;
    if (i >= rows || j >= columns) continue;
    const bool both = j + 1 < columns;
    below |= fabs(sums[e]) < floor || (both && fabs(sums[e + 1]) < floor);
    float* to = tile + Index(i) * n + j;
    if (n % 2 == 0) {
      *(float2*)to = {sums[e], sums[e + 1]};
    } else {
      to[0] = sums[e];
      if (both) to[1] = sums[e + 1];
    }
  }
  return below;
}

__global__ void __launch_bounds__(kProductThreads, 1)
    multiply_parts(int* redo, float* c, int m, int n, int k, const char* a, const float2* a_ranges,
                   int a_matrices, const char* b, const float2* b_ranges, int b_matrices) {
  extern __shared__ float4 memory[];
  const auto stage = [&](int step) { return (char*)memory + step % kStages * (2 * kBlockBytes); };
  Barrier* const full = (Barrier*)((char*)memory + kStages * (2 * kBlockBytes));
  Barrier* const empty = full + kStages;

  const int steps = count_of(kDepth, k), down = count_of(kSide, m), across = count_of(kSide, n);
  const int matrix = blockIdx.x / (down * across), tile = blockIdx.x % (down * across);
  const int top = tile / (kBand * across) * kBand, height = min(kBand, down - top);
  const int in_band = tile - top * across;
  const int row = top + in_band % height, column = in_band / height;
  const Index a_first = (Index(matrix % a_matrices) * down + row) * steps;
  const Index b_first = (Index(matrix % b_matrices) * across + column) * steps;
  redo += (matrix * down + row) * across + column;

  const Bounds bounds = bounds_of(a_ranges + a_first, b_ranges + b_first, steps);
  if (threadIdx.x == 0) *redo = !bounds.finite;
  if (!bounds.finite) return;
  if (threadIdx.x < kStages) {
    expect(full + threadIdx.x, 1);
    expect(empty + threadIdx.x, kAddingWarps);
  }
  __syncthreads();

  if (__shfl_sync(~0u, threadIdx.x / 32, 0) == kAddingWarps) {
    if (threadIdx.x % 32 != 0) return;
    for (int step = 0; step < steps; ++step) {
      if (step >= kStages) await(empty + step % kStages, step / kStages - 1);
      fetch(stage(step), a + (a_first + step) * kBlockBytes, b + (b_first + step) * kBlockBytes,
            full + step % kStages);
    }
    return;
  }
  float sums[64] = {}, rest[64] = {};
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    await(full + step % kStages, step / kStages);
    add_products(rest, stage(step), empty + step % kStages);
#pragma unroll
    for (int i = 0; i < 64; ++i) {
      // Adding twice keeps each sum in its register, which is faster than moving it there.
      const float taken = (sums[i] + rest[i]) - sums[i];
      rest[i] -= taken;
      sums[i] += taken;
    }
  }
  c += (Index(matrix) * m + row * kSide) * n + column * kSide;
  if (store(sums, c, m - row * kSide, n - column * kSide, n, bounds.floor)) *redo = 1;
}
)cuda";

std::string head() {
  return fmt::format(
      "constexpr int kSide = {}, kDepth = {}, kStages = {}, kOperandThreads = {}, kProductThreads = {};{}",
      kSide, kDepth, kStages, kOperandThreads, kProductThreads, kLayout);
}

}  // namespace

std::string operand_source() { return head().append(kSplitOperand); }

std::string product_source() { return head().append(kInstructions).append(kMultiplyParts); }

}  // namespace phalanx::backend::cuda_hip::split
