// Made by scripts/fit-coefficients.py. The polynomials are minimax fits by Remez's exchange in 256 bits,
// lowest power first. Their errors are relative to the result, before any rounding, in 2^-24 and 2^-53.
#pragma once

#include <array>
#include <cstdint>

#include "kernel/portable/table.hpp"

namespace phalanx::kernel::portable {

/// exp(r) = 1 + r + r^2 P(r), for |r| <= log(2) / 2. Errors: 0.22 and 0.00.
inline constexpr Table kExp{
    {0x1.fffffep-2, 0x1.5554bp-3, 0x1.555676p-5, 0x1.12286cp-7, 0x1.6bebcap-10},
    {0x1p-1, 0x1.5555555555559p-3, 0x1.555555555553ep-5, 0x1.111111110f67cp-7, 0x1.6c16c16c1f2a5p-10,
     0x1.a01a01affde2dp-13, 0x1.a01a017b52171p-16, 0x1.71ddf809df52ep-19, 0x1.27e536b526146p-22,
     0x1.af5f525e3f481p-26, 0x1.1ee859ae3fc81p-29}};

/// log((1 + s) / (1 - s)) = 2 s + s z P(z), with z = s^2, for |s| <= 0.172. Errors: 0.01 and 0.01.
inline constexpr Table kLog{
    {0x1.55557ap-1, 0x1.995ebp-2, 0x1.31e416p-2},
    {0x1.5555555555592p-1, 0x1.999999997fce3p-2, 0x1.24924941fde4bp-2, 0x1.c71c51fe4d3b9p-3,
     0x1.7466414ee793cp-3, 0x1.39a1799e4b878p-3, 0x1.2f0811d789b35p-3}};

/// The same is 2 s + s z (2/3 + z P(z)), as if magnified 1024 times by pow. Errors: 0.15 and 0.10.
inline constexpr Table kPreciseLog{
    {0x1.999ap-2, 0x1.24528ep-2, 0x1.df9ebep-3},
    {0x1.9999999999b31p-2, 0x1.2492492457be9p-2, 0x1.c71c722d882b8p-3, 0x1.745ce9d75060bp-3,
     0x1.3b1eee4bfcdfbp-3, 0x1.0f7fb32e8f488p-3, 0x1.0e44b68e6c7a8p-3}};

/// sin(x) = x + x z P(z), with z = x^2, for |x| <= 0.79. Errors: 0.07 and 0.04.
inline constexpr Table kSin{{-0x1.555544p-3, 0x1.1107p-7, -0x1.992f56p-13},
                            {-0x1.5555555555547p-3, 0x1.111111110f649p-7, -0x1.a01a019bcb5b6p-13,
                             0x1.71de353aa7097p-19, -0x1.ae5e36435e85fp-26, 0x1.5d850b565d318p-33}};

/// cos(x) = 1 - z / 2 + z^2 P(z), likewise. Errors: 0.00 and 0.00.
inline constexpr Table kCos{{0x1.55554ap-5, -0x1.6c0bf2p-10, 0x1.99d8ccp-16},
                            {0x1.555555555554ap-5, -0x1.6c16c16c14dd4p-10, 0x1.a01a019c57d4fp-16,
                             -0x1.27e4f7c9fbb4ep-22, 0x1.1ee9c1008d744p-29, -0x1.8f98a3f39fc91p-37}};

/// asin(x) = x + x z P(z), with z = x^2, for |x| <= 0.5. Errors: 0.08 and 0.13.
inline constexpr Table kAsin{
    {0x1.5555c8p-3, 0x1.3301e2p-4, 0x1.747e7p-5, 0x1.8c26d4p-6, 0x1.596e4cp-5},
    {0x1.555555555539p-3, 0x1.333333336e7e6p-4, 0x1.6db6db427b1b6p-5, 0x1.f1c72c38e1b4ep-6,
     0x1.6e89f44050da4p-6, 0x1.1c6be1b5e9e6ep-6, 0x1.c6fdbfb4b7dafp-7, 0x1.8ec30be25229cp-7,
     0x1.abced34786d92p-8, 0x1.3ff5056f07dc1p-6, -0x1.09d3aef6be3a4p-6, 0x1.056d96511e83bp-5}};

/// atan(x) = x + x z P(z), with z = x^2, for |x| <= 1. Errors: 0.28 and 0.04.
inline constexpr Table kAtan{
    {-0x1.5554dcp-2, 0x1.9978f4p-3, -0x1.230adap-3, 0x1.b4e11cp-4, -0x1.355692p-4, 0x1.61fd7ep-5,
     -0x1.0c2b9ep-6, 0x1.7ed14p-9},
    {-0x1.5555555555526p-2, 0x1.9999999995548p-3,  -0x1.249249237e267p-3, 0x1.c71c717f9531p-4,
     -0x1.745d11aafdb23p-4, 0x1.3b136676762bfp-4,  -0x1.110e502094eb5p-4, 0x1.e1bb9b493f2e5p-5,
     -0x1.ae5e44f0417bdp-5, 0x1.82da46788fb68p-5,  -0x1.59a29957b5d65p-5, 0x1.2c2baaa97f4c9p-5,
     -0x1.e9f1ea206bfd1p-6, 0x1.6833385d1fed8p-6,  -0x1.c77e7c5024742p-7, 0x1.d7a181d5085e6p-8,
     -0x1.7a220d04da3dap-9, 0x1.b3da8499f27e2p-11, -0x1.3f1b1b6c6935p-13, 0x1.bbc3292f0decap-17}};

/// erf(x) = x + x P(x^2), for |x| <= 1. Errors: 0.02 and 0.07.
inline constexpr Table kErf{
    {0x1.06eba8p-3, -0x1.81273ep-2, 0x1.ce2cf8p-4, -0x1.b7f90ep-6, 0x1.5405b8p-8, -0x1.a3f72ap-11,
     0x1.496a92p-14},
    {0x1.06eba8214db68p-3, -0x1.812746b0379bdp-2, 0x1.ce2f21a040d18p-4, -0x1.b82ce311fa9cep-6,
     0x1.565bccf92c4b5p-8, -0x1.c02db03dff5b4p-11, 0x1.f9a2baac8691dp-14, -0x1.f4ca4da1de1d5p-17,
     0x1.b97fd5aa0eb9ap-20, -0x1.5c07313ec4fffp-23, 0x1.d71b5121c6fc2p-27, -0x1.abaeff78123fbp-31}};

/// erf(1 + t) = 1 - exp(P(t)), for t up to 3 in float32 and 5 in float64. Errors: 0.27 and 0.06.
inline constexpr Table kErfTail{
    {-0x1.d97fcp+0, -0x1.51c96ap+1, -0x1.afba94p-1, -0x1.503cccp-5, 0x1.286972p-7, -0x1.2f5b1p-10},
    {-0x1.d97fbf27aa2a1p+0, -0x1.51c9b0006c21ep+1, -0x1.afabc11a2acf3p-1, -0x1.5477f099ef34p-5,
     0x1.48c9d388928b4p-7, -0x1.033f5ae3f705bp-9, 0x1.f1b07c7b3ba96p-13, 0x1.b929caef7bf2ap-16,
     -0x1.c84b3afc02b7ap-16, 0x1.4470c1295ecccp-17, -0x1.1dd8b1faa991cp-19, 0x1.b475a314e4d42p-23,
     0x1.f9498c71a75b4p-25, -0x1.216cb1b11d10dp-25, 0x1.27683599584a3p-27, -0x1.6e52f2b635226p-30,
     0x1.09755479d5efep-33, -0x1.5ad7cda9c11fp-38}};

/// 2 / 3. This and the next three are a rounded value and the rest.
inline constexpr Table kTwoThirds{{0x1.555556p-1, -0x1.555556p-26},
                                  {0x1.5555555555555p-1, 0x1.5555555555555p-55}};

/// pi / 2.
inline constexpr Table kHalfPi{{0x1.921fb6p+0, -0x1.777a5cp-25},
                               {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54}};

/// 1 / log(2).
inline constexpr Table kLog2OfE{{0x1.715476p+0, 0x1.4ae0cp-26},
                                {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56}};

/// 1 / log(10).
inline constexpr Table kLog10OfE{{0x1.bcb7b2p-2, -0x1.5b235ep-27},
                                 {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57}};

/// log(2), in two pieces. The first times any exponent is exact.
inline constexpr Table kLogOf2{{0x1.62e4p-1, 0x1.7f7d1cp-20}, {0x1.62e42fefa4p-1, -0x1.8432a1b0e2634p-43}};

/// pi / 2, in three pieces. The first two have half the bits of a significand.
inline constexpr Table kHalfPiPieces{{0x1.922p+0, -0x1.2cp-18, 0x1.110b46p-26},
                                     {0x1.921fb58p+0, -0x1.dde974p-27, 0x1.1a62633145c07p-54}};

/// 2 / pi, with the point after the first word.
inline constexpr std::array<std::uint64_t, 20> kTwoOverPi{
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

}  // namespace phalanx::kernel::portable
