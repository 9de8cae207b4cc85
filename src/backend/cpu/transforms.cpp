// A transform is one or a few passes through memory in Stockham's order, as on a GPU. But here each butterfly
// is a whole short transform, which is gathered into the cache beside its neighbours.
#include "backend/cpu/transforms.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "backend/cpu/short_transform.hpp"
#include "core/shapes.hpp"

namespace phalanx::backend::cpu {
namespace {

using kernel::Complex;
using Kind = Transform::Kind;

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
      const auto row = static_cast<int>(
          std::min<std::int64_t>({kWidestRow, kMostVectors / radix, core::ceil_div(butterflies, kLanes)}));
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

  /// Where a butterfly lies.
  struct Lane {
    std::int64_t outer;
    std::int64_t inner;
    std::int64_t source;  ///< Its first point along the line, before the pass and after it.
    std::int64_t target;
    std::int64_t turn;  ///< Its point `r` is multiplied by `roots_[r * turn]`.
  };

  [[nodiscard]] std::int64_t points() const { return transform_.outer * n_ * transform_.inner; }
  [[nodiscard]] bool is_complex() const {
    return transform_.kind == Kind::Forward || transform_.kind == Kind::Inverse;
  }
  /// The position of point `j` of a lane's line, among lines of `length`.
  [[nodiscard]] std::int64_t at(const Lane& lane, std::int64_t j, std::int64_t length) const {
    return (((lane.outer * length) + j) * transform_.inner) + lane.inner;
  }

  void run_task(const Pass& pass, std::int64_t task, const T* from, T* to, Points* scratch) const {
    const std::int64_t step = n_ / pass.radix();
    const std::int64_t first = task * pass.row * kLanes;
    std::array<Lane, std::size_t{kWidestRow} * kLanes> room;
    const std::span lanes(room.data(), std::min<std::size_t>(pass.row * kLanes, pass.butterflies - first));
    for (std::int64_t number = first; Lane & lane : lanes) {
      const std::int64_t line = number / transform_.inner;
      const std::int64_t j = line % step;
      const std::int64_t k = pass.span == 1 ? 0 : j % pass.span;
      lane = {line / step, number++ % transform_.inner, j, ((j - k) * pass.radix()) + k,
              k * (step / pass.span)};
    }
    const int vectors = pass.radix() * pass.row;
    if (std::ssize(lanes) < pass.row * kLanes) std::fill_n(scratch, vectors, Points{});
    gather(pass, lanes, from, scratch);
    scatter(pass, lanes, pass.butterfly.run(scratch, scratch + vectors, pass.row), to);
  }

  // The inverse is the conjugate of the transform of the conjugate.
  void gather(const Pass& pass, std::span<const Lane> lanes, const T* from, Points* rows) const {
    const std::int64_t step = n_ / pass.radix();
    const auto each = [&](const auto& read) {
      for (int r = 0; r < pass.radix(); ++r, rows += pass.row) {
        for (std::size_t i = 0; i < lanes.size(); ++i) {
          const Complex<T> point = read(lanes[i], r, lanes[i].source + (r * step));
          rows[i / kLanes].re[i % kLanes] = point.re;
          rows[i / kLanes].im[i % kLanes] = point.im;
        }
      }
    };
    const auto load = [from](std::int64_t position, T sign) {
      return Complex<T>{from[2 * position], from[(2 * position) + 1] * sign};
    };
    if (pass.span > 1) {
      each([&](const Lane& lane, int r, std::int64_t j) {
        const Complex<double> point = roots_[r * lane.turn] * load(at(lane, j, n_), 1);
        return Complex<T>{static_cast<T>(point.re), static_cast<T>(point.im)};
      });
    } else if (transform_.kind == Kind::FromReal) {
      each([&](const Lane& lane, int, std::int64_t j) { return Complex<T>{from[at(lane, j, n_)], 0}; });
    } else if (transform_.kind == Kind::ToReal) {
      each([&](const Lane& lane, int, std::int64_t j) {
        return load(at(lane, std::min(j, n_ - j), (n_ / 2) + 1), 2 * j > n_ ? 1 : -1);
      });
    } else {
      const T sign = transform_.kind == Kind::Inverse ? -1 : 1;
      each([&](const Lane& lane, int, std::int64_t j) { return load(at(lane, j, n_), sign); });
    }
  }

  void scatter(const Pass& pass, std::span<const Lane> lanes, const Points* rows, T* to) const {
    const auto each = [&](const auto& write) {
      for (int r = 0; r < pass.radix(); ++r, rows += pass.row) {
        for (std::size_t i = 0; i < lanes.size(); ++i) {
          write(lanes[i], lanes[i].target + (r * pass.span),
                Complex<T>{rows[i / kLanes].re[i % kLanes], rows[i / kLanes].im[i % kLanes]});
        }
      }
    };
    const Kind kind = &pass == &passes_.back() ? transform_.kind : Kind::Forward;
    if (kind == Kind::ToReal)
      return each(
          [&](const Lane& lane, std::int64_t j, Complex<T> point) { to[at(lane, j, n_)] = point.re; });
    const std::int64_t length = kind == Kind::FromReal ? (n_ / 2) + 1 : n_;
    const T sign = kind == Kind::Inverse ? -1 : 1;
    each([&](const Lane& lane, std::int64_t j, Complex<T> point) {
      if (j >= length) return;
      T* parts = to + (2 * at(lane, j, length));
      parts[0] = point.re;
      parts[1] = point.im * sign;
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
