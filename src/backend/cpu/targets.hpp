// Chooses the instruction sets that the vector loops are compiled for. Include it before Highway.
#pragma once

// Next to the baseline, SSE4, AVX2 and AVX-512, this one would only add build time.
#define HWY_DISABLED_TARGETS HWY_SSSE3
