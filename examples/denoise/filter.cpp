// A group filters one tile. For each shift in the search window, it sums squared differences first down the
// columns and then along the rows. Each thread slides a sum over several pixels, so that the cost hardly
// depends on the size of the patch. The sums are whole numbers below 2^24, which floats hold exactly.
#include "filter.hpp"

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

namespace denoise {
namespace {

using namespace px::kernels;

constexpr int kRun = 8;       ///< The pixels that one thread slides over.
constexpr int kColumns = 64;  ///< Of column sums. A tile is narrower by a patch.
constexpr int kTileWidth = kColumns - (kLargestPatch - 1);
constexpr int kTileHeight = 32;
constexpr int kThreads = kColumns * kTileHeight / kRun;
/// Rows of odd length put the pixels of a column into different banks of shared memory.
constexpr int kSumsPitch = kColumns + 1;

/// Calls `use(i, sum)` for each i below kRun, with the sum of `patch` terms from `term(i)` on.
void slide(int patch, const std::function<Float(int)>& term, const std::function<void(int, Float)>& use) {
  std::vector<Float> terms{term(0)};
  std::vector<Float> totals{terms[0]};
  for (int i = 1; i < patch + kRun - 1; ++i) {
    terms.push_back(term(i));
    const Float grown = totals.back() + terms.back();
    totals.push_back(i < patch ? grown : grown - terms[static_cast<std::size_t>(i - patch)]);
  }
  for (int i = 0; i < kRun; ++i) use(i, totals[static_cast<std::size_t>(i + patch - 1)]);
}

Kernel make_kernel(int patch, int search) {
  const auto body = [=](Buffer<std::uint8_t> clean, Buffer<const std::uint8_t> noisy, Int width, Int height,
                        Float floor, Float decay) {
    const int reach = search / 2;
    const int border = reach + (patch / 2);
    const int pitch = kColumns + (2 * reach) + 1;
    const int area = pitch * (kTileHeight + (2 * border));
    const Shared<float> pixels(area);
    const Shared<float> sums(kSumsPitch * kTileHeight);
    const Int thread = local_index();
    const Int left = group_index(0) * kTileWidth;
    const Int top = group_index(1) * kTileHeight;

    for_(thread, area, kThreads, [&](Int i) {
      const Int x = clip(left - border + (i % pitch), 0, width - 1);
      const Int y = clip(top - border + (i / pitch), 0, height - 1);
      pixels[i] = noisy[(y * width) + x];
    });
    barrier();

    // Going down, a thread has part of a column. Positions in `pixels` are those under the first shift.
    const Int column = thread % kColumns;
    const Int first_row = thread / kColumns * kRun;
    const Int strip = (first_row * pitch) + column;
    std::vector<Float> own;
    for (int i = 0; i < patch + kRun - 1; ++i)
      own.emplace_back(pixels[strip + (((reach + i) * pitch) + reach)]);

    // Going along, it has part of a row. The last threads have none.
    const Bool has_run = thread < kTileHeight * kTileWidth / kRun;
    const Int row = thread % kTileHeight;
    const Int first_column = minimum(thread / kTileHeight * kRun, kTileWidth - kRun);
    const Int run = ((row + (patch / 2)) * pitch) + first_column + (patch / 2);
    std::array<Var<float>, kRun> weights;
    std::array<Var<float>, kRun> totals;

    for_(0, search, [&](Int dy) {
      for_(0, search, [&](Int dx) {
        const Int shift = (dy * pitch) + dx;
        const auto squared_difference = [&](int i) {
          const Float difference = own[static_cast<std::size_t>(i)] - pixels[strip + shift + (i * pitch)];
          return difference * difference;
        };
        slide(patch, squared_difference,
              [&](int i, Float sum) { sums[((first_row + i) * kSumsPitch) + column] = sum; });
        barrier();
        const auto column_sum = [&](int i) -> Float { return sums[(row * kSumsPitch) + first_column + i]; };
        const auto add_pixel = [&](int i, Float distance) {
          const auto at = static_cast<std::size_t>(i);
          const Float weight = exp(minimum(floor - distance, 0) * decay);
          weights[at] += weight;
          totals[at] = fma(weight, pixels[run + shift + i], totals[at]);
        };
        if_(has_run, [&] { slide(patch, column_sum, add_pixel); });
        barrier();
      });
    });

    for (std::size_t i = 0; i < kRun; ++i) {
      const Int x = left + first_column + i;
      const Int y = top + row;
      if_(has_run & (x < width) & (y < height),
          [&] { clean[(y * width) + x] = cast<std::uint8_t>(round(totals[i] / weights[i])); });
    }
  };
  return {"non_local_means", kThreads, body};
}

/// How far past the noise two patches may differ, in units of sigma, before their weight falls to 1/e.
constexpr double kTolerance = 0.8;

}  // namespace

Filter::Filter(double sigma, int patch, int search)
    : kernel_(make_kernel(patch, search)),
      floor_(2 * sigma * sigma * patch * patch),
      decay_(1 / (kTolerance * kTolerance * sigma * sigma * patch * patch)) {}

void Filter::apply(const px::Array& noisy, const px::Array& clean) const {
  const std::int64_t height = noisy.shape()[0];
  const std::int64_t width = noisy.shape()[1];
  const auto tiles = [](std::int64_t length, int side) { return (length + side - 1) / side; };
  kernel_.launch({tiles(width, kTileWidth) * kThreads, tiles(height, kTileHeight)}, clean, noisy, width,
                 height, floor_, decay_);
}

}  // namespace denoise
