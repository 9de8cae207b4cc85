// Bluestein's algorithm: since 2jk = j^2 + k^2 - (k - j)^2, a transform is a convolution with a chirp.
#include <algorithm>

#include <phalanx/creation.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/eval.hpp>
#include <phalanx/manipulation.hpp>

#include "exec/graph.hpp"
#include "ops/fft/algorithms.hpp"
#include "ops/slicing.hpp"

namespace phalanx::ops {
namespace {

/// A power of two times a small odd number. That wastes at most a quarter, and needs few radices.
std::int64_t convenient_length(std::int64_t at_least) {
  std::int64_t best = 2 * at_least;
  for (std::int64_t length : {1, 3, 5, 7}) {
    while (length < at_least) length *= 2;
    best = std::min(best, length);
  }
  return best;
}

Array along_lines(TransformKind kind, const Array& x) { return transform(kind, x, {1}, {x.shape()[1]}); }

/// The transform of `head`, and then zeros, and with `mirrored` all but the first of `head` in reverse.
Array padded_spectrum(const Array& head, std::int64_t length, bool mirrored) {
  const std::int64_t n = head.shape()[1];
  const Array line = zeros({head.shape()[0], length, head.shape()[2]}, head.dtype(), head.device());
  slice_along(line, 1, {0, n}) = head;
  if (mirrored) slice_along(line, 1, {length - 1, length - n, -1}) = slice_along(head, 1, {1, n});
  return along_lines(TransformKind::Forward, line);
}

}  // namespace

Array bluestein_transform(const Array& x, bool inverse) {
  const std::int64_t n = x.shape()[1];
  const std::int64_t length = convenient_length((2 * n) - 1);
  const Array j = exec::iota(x.device(), n);
  const Array chirp = reshape(unit_roots(j * j * (inverse ? -1 : 1) % (2 * n), 2 * n, x.dtype()), {1, n, 1});
  eval({chirp});
  const Array filter = padded_spectrum(conj(chirp) * (1 / static_cast<double>(length)), length, true);
  const Array product = padded_spectrum(x * chirp, length, false) * filter;
  Array result = slice_along(along_lines(TransformKind::Inverse, product), 1, {0, n}) * chirp;
  // It is less than half of what it is made from.
  eval({result});
  return result;
}

}  // namespace phalanx::ops
