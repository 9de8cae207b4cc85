// Chooses the instruction sets that the vector loops are compiled for. Include it before Highway.
#pragma once

// Next to the baseline, SSE4, AVX2 and AVX-512, SSSE3 would only add build time. The vectors of SVE cannot be
// members or lie in arrays, and each processor that has them has NEON.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
