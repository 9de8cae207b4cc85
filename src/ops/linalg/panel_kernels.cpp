#include "ops/linalg/panel_kernels.hpp"

#include <array>
#include <map>
#include <mutex>
#include <tuple>

#include "core/dtypes.hpp"
#include "ops/linalg/traced.hpp"

namespace phalanx::kernels::matrices {
namespace {

/// The group of threads that each work alone.
constexpr int kLoneThreads = 64;

void report(const Buffer<int>& info, const Team& team, const Bool& fault, const Int& position) {
  team.once([&] { if_(fault & (info[team.matrix] == 0), [&] { info[team.matrix] = position + 1; }); });
}

template <class T>
void trace_cholesky(bool complex, int size) {
  const Matrices<T> stack{complex};
  const Int first = next<Int>();
  const auto info = next<Buffer<int>>();
  Team::for_each(size, stack.count, [&](const Team& team) {
    const Matrix<T> a = stack[team.matrix];
    for_(0, stack.rows, [&](const Int& j) {
      const Number<T> corner = a(j, j);
      const Value<T> root = sqrt(corner.re);
      report(info, team, !(corner.re > 0), first + j);
      team.share(j + 1, stack.rows, [&](const Int& i) { a.set(i, j, a(i, j).shrunk(root)); });
      team.sync();
      team.once([&] { a.set(j, j, corner.with(root)); });
      team.share(j + 1, stack.rows, [&](const Int& i) {
        const Number<T> left = a(i, j);
        for_(j + 1, i + 1, [&](const Int& c) { a.set(i, c, a(i, c).less(left, a(c, j).conjugate())); });
      });
      team.sync();
    });
  });
}

template <class T>
void trace_lu(bool complex, int size) {
  const Matrices<T> stack{complex};
  const Int first = next<Int>();
  const auto pivots = next<Buffer<int>>();
  const Int pivot_count = next<Int>();
  const auto info = next<Buffer<int>>();
  Team::for_each(size, stack.count, [&](const Team& team) {
    const Matrix<T> a = stack[team.matrix];
    for_(0, stack.columns, [&](const Int& j) {
      Var<T> largest = T{-1};
      Var<int> found = j;
      team.share(j, stack.rows, [&](const Int& i) {
        const Value<T> candidate = a(i, j).size();
        found = where(candidate > largest, i, found);
        largest = where(candidate > largest, candidate, largest);
      });
      const Int row = team.best<T>(largest, found);
      team.once([&] { pivots[(team.matrix * pivot_count) + first + j] = first + row + 1; });
      team.share(0, stack.columns, [&](const Int& c) { a.swap(j, row, c); });
      team.sync();
      const Number<T> pivot = a(j, j);
      const Bool singular = pivot.size() == 0;
      report(info, team, singular, first + j);
      team.share(j + 1, where(singular, 0, stack.rows), [&](const Int& i) {
        const Number<T> factor = a(i, j).over(pivot);
        a.set(i, j, factor);
        for_(j + 1, stack.columns, [&](const Int& c) { a.set(i, c, a(i, c).less(factor, a(j, c))); });
      });
      team.sync();
    });
  });
}

/// Turns column `j` into a Householder reflector, as LAPACK's larfg does, and gives its factor.
template <class T>
Number<T> make_reflector(const Team& team, const Shared<T>& scratch, const Matrix<T>& a, const Int& rows,
                         const Int& j) {
  const Number<T> alpha = a(j, j);
  Var<T> largest;
  team.share(j + 1, rows, [&](const Int& i) { largest = maximum(largest, a(i, j).largest_part()); });
  const Value<T> tail =
      team.reduce<T>(scratch, largest, [](const auto& x, const auto& y) { return maximum(x, y); });
  const Value<T> scale = maximum(tail, alpha.largest_part());
  Var<T> squares;
  team.share(j, rows, [&](const Int& i) { squares += a(i, j).shrunk(scale).squared(); });
  const Value<T> length =
      scale * sqrt(team.reduce<T>(scratch, squares, [](const auto& x, const auto& y) { return x + y; }));
  const Value<T> beta = where(alpha.re < 0, length, -length);
  const Number<T> shifted{alpha.complex, alpha.re - beta, alpha.im};
  Total<T> factor(alpha.with(T{0}));
  if_((tail != 0) | (alpha.im != 0), [&] {
    factor.set(shifted.shrunk(-beta));
    team.share(j + 1, rows, [&](const Int& i) { a.set(i, j, a(i, j).over(shifted)); });
    team.once([&] { a.set(j, j, alpha.with(beta)); });
  });
  team.sync();
  return factor.get();
}

template <class T>
void trace_qr(bool complex, int size) {
  const Matrices<T> stack{complex};
  const Matrices<T> factors{complex};
  Team::for_each(size, stack.count, [&](const Team& team) {
    const Matrix<T> a = stack[team.matrix];
    const Shared<T> scratch(2 * size);
    const Matrix<T> partial{complex, scratch, 0, 2, 0};
    // Each column has a run of threads, which share its rows.
    const Int run = size / stack.columns;
    const Int c = team.lane / run;
    const Int part = team.lane % run;
    for_(0, stack.columns, [&](const Int& j) {
      const Number<T> factor = make_reflector(team, scratch, a, stack.rows, j);
      team.once([&] { factors[team.matrix].set(0, j, factor); });
      const Bool active = (c > j) & (c < stack.columns);
      const auto for_own_rows = [&](const std::function<void(const Int&, const Number<T>&)>& body) {
        if_(part == 0, [&] { body(j, factor.with(T{1})); });
        for_(j + 1 + part, stack.rows, run, [&](const Int& i) { body(i, a(i, j)); });
      };
      if_(active, [&] {
        Total<T> negated(factor.with(T{0}));
        for_own_rows([&](const Int& i, const Number<T>& v) { negated.subtract(v.conjugate(), a(i, c)); });
        partial.set(team.lane, 0, negated.get());
      });
      team.sync();
      if_(active, [&] {
        Total<T> weight(factor.with(T{0}));
        for_(c * run, (c + 1) * run,
             [&](const Int& lane) { weight.subtract(factor.conjugate(), partial(lane, 0)); });
        for_own_rows([&](const Int& i, const Number<T>& v) { a.set(i, c, a(i, c).less(v, weight.get())); });
      });
      team.sync();
    });
  });
}

template <class T>
void trace_row_swaps(bool complex, int /*size*/) {
  const Matrices<T> stack{complex};
  const auto pivots = next<Buffer<const int>>();
  const Int pivot_count = next<Int>();
  const Int first = next<Int>();
  const Int end = next<Int>();
  const Bool backwards = next<Bool>();
  stack.for_each_column([&](const Int& matrix, const Int& column) {
    for_(first, end, [&](const Int& step) {
      const Int row = where(backwards, first + end - 1 - step, step);
      stack[matrix].swap(row, pivots[(matrix * pivot_count) + row] - 1, column);
    });
  });
}

template <class T>
void trace_substitution(bool complex, int /*size*/) {
  const Matrices<const T> triangles{complex};
  const Matrices<T> sides{complex};
  const Bool lower = next<Bool>();
  const Bool unit = next<Bool>();
  sides.for_each_column([&](const Int& matrix, const Int& column) {
    const Matrix<const T> a = triangles[matrix];
    const Matrix<T> b = sides[matrix];
    for_(0, sides.rows, [&](const Int& step) {
      const Int i = where(lower, step, sides.rows - 1 - step);
      Total<T> x(b(i, column));
      for_(where(lower, 0, i + 1), where(lower, i, sides.rows),
           [&](const Int& j) { x.subtract(a(i, j), b(j, column)); });
      if_(!unit, [&] { x.set(x.get().over(a(i, i))); });
      b.set(i, column, x.get());
    });
  });
}

struct Program {
  const char* name;
  void (*single)(bool complex, int size);
  void (*twice)(bool complex, int size);
};

/// In the order of Panel.
constexpr std::array<Program, 5> kPrograms{
    {{"cholesky_panel", trace_cholesky<float>, trace_cholesky<double>},
     {"lu_panel", trace_lu<float>, trace_lu<double>},
     {"qr_panel", trace_qr<float>, trace_qr<double>},
     {"swap_rows", trace_row_swaps<float>, trace_row_swaps<double>},
     {"substitute", trace_substitution<float>, trace_substitution<double>}}};

}  // namespace

const Kernel& panel_kernel(Panel panel, DType dtype, int team) {
  static std::mutex mutex;
  // Never destroyed, since another thread may be launching one at exit.
  static auto& traced = *new std::map<std::tuple<Panel, DType, int>, Kernel>;
  const std::scoped_lock lock(mutex);
  const Program& program = kPrograms.at(static_cast<std::size_t>(panel));
  const auto trace = [&] {
    (core::real_dtype(dtype) == DType::Float32 ? program.single : program.twice)(core::is_complex(dtype),
                                                                                 team);
  };
  return traced.try_emplace({panel, dtype, team}, program.name, team == 1 ? kLoneThreads : team, trace)
      .first->second;
}

}  // namespace phalanx::kernels::matrices
