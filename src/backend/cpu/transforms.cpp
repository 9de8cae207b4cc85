// A transform is one or a few passes through memory in Stockham's order, as on a GPU. But here each butterfly
// is a whole short transform, which is gathered into the cache beside its neighbours.
#include "backend/cpu/transforms.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <vector>

#include "backend/cpu/short_transform.hpp"
#include "core/shapes.hpp"

namespace phalanx::backend::cpu {
namespace {

using kernel::Complex;
using TransformKind = Transform::Kind;

/// The vectors of points that a thread works on at once. They and their spare fit the second cache.
constexpr int kMostVectors = 4096;
/// So many vectors of neighbours use whole lines of the cache.
constexpr int kWidestRow = 4;

/// Each `unit_root(k, n)` as a product, from two tables of about the square root of `n`.
class Roots {
 public:
  explicit Roots(std::int64_t n)
      : shift_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n)) / 2)) {
    for (std::int64_t k = 0; k < step(); ++k) fine_.push_back(kernel::unit_root(k, n));
    for (std::int64_t k = 0; k < n; k += step()) coarse_.push_back(kernel::unit_root(k, n));
  }

  Complex<double> operator[](std::int64_t k) const { return coarse_[k >> shift_] * fine_[k & (step() - 1)]; }

 private:
  [[nodiscard]] std::int64_t step() const { return std::int64_t{1} << shift_; }

  int shift_;
  std::vector<Complex<double>> fine_;
  std::vector<Complex<double>> coarse_;
};

template <class T>
class HostPlan final : public FftPlan {
 public:
  HostPlan(const Transform& transform, Workers& workers)
      : transform_(transform),
        n_(transform.lengths[0]),
        workers_(workers),
        roots_(n_ > kMostVectors ? n_ : 1) {
    std::int64_t span = 1;
    for (const int radix :
         kernel::choose_radices(n_, n_ > kMostVectors ? kMostVectors / kWidestRow : kMostVectors)) {
      const std::int64_t butterflies = points() / radix;
      // Long lines that lie one after another have no neighbours, and many at once would evict each other.
      const int widest = radix == n_ * transform.inner && radix >= 64 ? 1 : kWidestRow;
      const auto row = static_cast<int>(
          std::min<std::int64_t>({widest, kMostVectors / radix, core::ceil_div(butterflies, kLanes)}));
      const std::int64_t grain = std::max<std::int64_t>(1, kGrain / (std::int64_t{8} * radix * row * kLanes));
      const Pass& pass = passes_.emplace_back(Pass{Short(radix), span, butterflies, row, grain});
      threads_ = std::max(threads_, workers.wanted(pass.tasks(), grain));
      scratch_vectors_ = std::max(scratch_vectors_, std::int64_t{2} * radix * row);
      span *= radix;
    }
  }

  [[nodiscard]] std::size_t workspace_bytes() const override {
    const std::size_t copies = std::min<std::size_t>(passes_.size() - 1, is_complex() ? 1 : 2);
    return (threads_ * scratch_vectors_ * sizeof(Points)) + (copies * points() * sizeof(Complex<T>));
  }

  void run(Handle input, std::size_t offset, Handle output, Handle workspace) override {
    auto* scratch = static_cast<Points*>(workspace);
    auto* spare = reinterpret_cast<T*>(scratch + (threads_ * scratch_vectors_));
    const T* from = static_cast<const T*>(input) + (offset / sizeof(T));
    for (const Pass& pass : passes_) {
      const std::ptrdiff_t later = &passes_.back() - &pass;
      T* to = static_cast<T*>(output);
      if (later % 2 == 1) to = spare;
      if (later % 2 == 0 && later > 0 && !is_complex()) to = spare + (2 * points());
      workers_.share(pass.tasks(), pass.grain, [&](int thread, std::int64_t first, std::int64_t end) {
        for (std::int64_t task = first; task < end; ++task)
          run_task(pass, task, from, to, scratch + (thread * scratch_vectors_));
      });
      from = to;
    }
  }

 private:
  using Short = ShortTransform<T>;
  using Points = typename Short::Points;
  static constexpr int kLanes = Short::kLanes;

  /// Joins each `radix` transforms of `span` points into one.
  struct Pass {
    Short butterfly;
    std::int64_t span;
    std::int64_t butterflies;
    int row;  ///< The vectors of butterflies in a task.
    std::int64_t grain;

    [[nodiscard]] int radix() const { return butterfly.length(); }
    [[nodiscard]] std::int64_t tasks() const {
      return core::ceil_div(butterflies, std::int64_t{row} * kLanes);
    }
  };

  /// The first point of a butterfly: its position in the array, and along its line.
  struct Place {
    std::int64_t position;
    std::int64_t j;
  };
  struct Lane {
    Place source;
    Place target;
    std::int64_t turn;  ///< Its point `r` is multiplied by `roots_[r * turn]`.
  };
  /// The butterflies in one vector. Past the last one, lanes repeat it.
  using Lanes = std::array<Lane, kLanes>;

  [[nodiscard]] std::int64_t points() const { return transform_.outer * n_ * transform_.inner; }
  [[nodiscard]] bool is_complex() const {
    return transform_.kind == TransformKind::Forward || transform_.kind == TransformKind::Inverse;
  }
  // Between passes, every kind is a forward transform of complex numbers.
  [[nodiscard]] TransformKind reads(const Pass& pass) const {
    return pass.span == 1 ? transform_.kind : TransformKind::Forward;
  }
  [[nodiscard]] TransformKind writes(const Pass& pass) const {
    return &pass == &passes_.back() ? transform_.kind : TransformKind::Forward;
  }

  [[nodiscard]] Lane locate(const Pass& pass, std::int64_t butterfly) const {
    const std::int64_t step = n_ / pass.radix();
    const std::int64_t number = butterfly / transform_.inner;
    const auto place = [&](std::int64_t j, bool halved) {
      const std::int64_t line = number / step * (halved ? (n_ / 2) + 1 : n_);
      return Place{((line + j) * transform_.inner) + (butterfly % transform_.inner), j};
    };
    const std::int64_t j = number % step;
    const std::int64_t k = j % pass.span;
    return {place(j, reads(pass) == TransformKind::ToReal),
            place(((j - k) * pass.radix()) + k, writes(pass) == TransformKind::FromReal),
            k * (step / pass.span)};
  }

  void run_task(const Pass& pass, std::int64_t task, const T* from, T* to, Points* scratch) const {
    std::array<Lanes, kWidestRow> room;
    const std::span row(room.data(), static_cast<std::size_t>(pass.row));
    for (std::int64_t butterfly = task * pass.row * kLanes; Lanes & lanes : row) {
      for (Lane& lane : lanes) lane = locate(pass, std::min(butterfly++, pass.butterflies - 1));
    }
    gather(pass, row, from, scratch);
    for (std::size_t i = 0; i < row.size() && pass.span > 1; ++i) twiddle(pass, row[i], scratch + i);
    scatter(pass, row, pass.butterfly.run(scratch, scratch + (pass.radix() * pass.row), pass.row), to);
  }

  template <class Read>
  static Points pack(const Lanes& lanes, const Read& read) {
    Points points{};
    for (int i = 0; i < kLanes; ++i) {
      const auto point = read(lanes[i]);
      points.re[i] = static_cast<T>(point.re);
      points.im[i] = static_cast<T>(point.im);
    }
    return points;
  }

  // The inverse is the conjugate of the transform of the conjugate.
  void gather(const Pass& pass, std::span<const Lanes> row, const T* from, Points* points) const {
    const std::int64_t step = n_ / pass.radix();
    const std::int64_t inner = transform_.inner;
    const T sign = reads(pass) == TransformKind::Forward ? 1 : -1;
    const auto each = [&](const auto& read) {
      for (std::int64_t j = 0; j < n_; j += step) {
        for (const Lanes& lanes : row) {
          const Points packed = pack(lanes, [&](const Lane& lane) {
            return read(lane.source.position + (j * inner), lane.source.j + j);
          });
          *points++ = {packed.re, packed.im * sign};
        }
      }
    };
    if (reads(pass) == TransformKind::FromReal)
      return each([&](std::int64_t at, std::int64_t) { return Complex<T>{from[at], 0}; });
    if (reads(pass) != TransformKind::ToReal)
      return each(
          [&](std::int64_t at, std::int64_t) { return Complex<T>{from[2 * at], from[(2 * at) + 1]}; });
    each([&](std::int64_t at, std::int64_t j) {
      const std::int64_t past_mirror = std::max<std::int64_t>((2 * j) - n_, 0);
      const T* parts = from + (2 * (at - (past_mirror * inner)));
      return Complex<T>{parts[0], past_mirror > 0 ? -parts[1] : parts[1]};
    });
  }

  // Looking roots up is slow, so most are the product of one for their run and one for their place in it.
  void twiddle(const Pass& pass, const Lanes& lanes, Points* points) const {
    constexpr int kRun = 16;
    const auto roots = [&](int r) {
      return pack(lanes, [&](const Lane& lane) { return roots_[r * lane.turn]; });
    };
    std::array<Points, kRun> within;
    for (int r = 0; r < std::min(kRun, pass.radix()); ++r) within[r] = roots(r);
    for (int first = 0; first < pass.radix(); first += kRun) {
      const Points run = roots(first);
      for (int r = 0; r < std::min(kRun, pass.radix() - first); ++r, points += pass.row)
        *points = *points * (run * within[r]);
    }
  }

  void scatter(const Pass& pass, std::span<const Lanes> row, const Points* points, T* to) const {
    const std::int64_t inner = transform_.inner;
    const T sign = writes(pass) == TransformKind::Inverse ? -1 : 1;
    const auto each = [&](const auto& write) {
      for (std::int64_t j = 0; j < pass.radix() * pass.span; j += pass.span) {
        for (const Lanes& lanes : row) {
          const Points packed{points->re, points->im * sign};
          ++points;
          for (int i = 0; i < kLanes; ++i)
            write(lanes[i].target.position + (j * inner), lanes[i].target.j + j, packed.re[i], packed.im[i]);
        }
      }
    };
    if (writes(pass) == TransformKind::ToReal)
      return each([&](std::int64_t at, std::int64_t, T re, T) { to[at] = re; });
    const std::int64_t last = writes(pass) == TransformKind::FromReal ? n_ / 2 : n_;
    each([&](std::int64_t at, std::int64_t j, T re, T im) {
      if (j > last) return;
      to[2 * at] = re;
      to[(2 * at) + 1] = im;
    });
  }

  Transform transform_;
  std::int64_t n_;
  Workers& workers_;
  Roots roots_;
  std::vector<Pass> passes_;
  int threads_ = 1;
  std::int64_t scratch_vectors_ = 0;  ///< Of each thread.
};

class HostFft final : public Fft {
 public:
  explicit HostFft(Workers& workers) : workers_(workers) {}

 private:
  std::shared_ptr<FftPlan> make_plan(const Transform& transform) override {
    if (transform.lengths.size() > 1 || !kernel::is_smooth(transform.lengths[0], kLargestPrime))
      return nullptr;
    if (transform.dtype == DType::Float32) return std::make_shared<HostPlan<float>>(transform, workers_);
    return std::make_shared<HostPlan<double>>(transform, workers_);
  }

  Workers& workers_;
};

}  // namespace

std::unique_ptr<Fft> load_transforms(Workers& workers) { return std::make_unique<HostFft>(workers); }

}  // namespace phalanx::backend::cpu
