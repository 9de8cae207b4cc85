#include "backend/cpu/lapack.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <string>
#include <type_traits>
#include <utility>

#include "backend/cpu/openblas.hpp"
#include "core/shapes.hpp"

namespace phalanx::backend::cpu {
namespace {

struct Names {
  Routine routine;
  const char* real;
  const char* complex;
};

constexpr std::array<Names, 9> kNames{{{Routine::Cholesky, "potrf", "potrf"},
                                       {Routine::Lu, "getrf", "getrf"},
                                       {Routine::LuSolve, "getrs", "getrs"},
                                       {Routine::Triangular, "trsm", "trsm"},
                                       {Routine::Qr, "geqrf", "geqrf"},
                                       {Routine::FormQ, "orgqr", "ungqr"},
                                       {Routine::Eigh, "syevd", "heevd"},
                                       {Routine::Eig, "geev", "geev"},
                                       {Routine::Svd, "gesdd", "gesdd"}}};

/// Matrices up to this size are dealt to our threads. OpenBLAS shares a larger one among its own.
constexpr int kLargestDealt = 64;
/// OpenBLAS has buffers for only so many callers, by how it was built.
constexpr std::int64_t kMostCallers = 16;

/// A Fortran procedure. It takes the address of each argument, and then the length of each letter among them.
class Procedure {
 public:
  Procedure(const core::Library& library, const std::string& symbol) {
    library.bind(address_, blas_symbol(library, symbol).c_str());
  }

  template <class... Arguments>
  void operator()(const Arguments&... arguments) const {
    using Length = std::size_t;
    using Signature = void(decltype(address_of(arguments))..., Length, Length, Length, Length);
    reinterpret_cast<Signature*>(address_)(address_of(arguments)..., 1, 1, 1, 1);
  }

 private:
  template <class T>
  static const void* address_of(const T& argument) {
    if constexpr (std::is_pointer_v<T>) {
      return argument;
    } else {
      return &argument;
    }
  }

  void (*address_)() = nullptr;
};

/// The lengths of a routine's arrays of scratch.
struct Lengths {
  int work = 0;  ///< Of the dtype. -1 asks for the best length.
  std::int64_t reals = 0;
  int integers = 0;
};

/// Those arrays, one after another.
struct Scratch {
  Scratch(const Lengths& given, DType dtype)
      : lengths(given),
        reals_offset(padded(given.work, dtype)),
        integers_offset(reals_offset + padded(given.reals, core::real_dtype(dtype))),
        bytes(integers_offset + padded(given.integers, DType::Int32)) {}

  static std::size_t padded(std::int64_t count, DType dtype) {
    return static_cast<std::size_t>(core::round_up(count * static_cast<std::int64_t>(itemsize(dtype)), 64));
  }

  Lengths lengths;
  std::size_t reals_offset;
  std::size_t integers_offset;
  std::size_t bytes;
};

/// All but `work`, as LAPACK's manual gives them.
Lengths fixed_lengths(const Problem& p) {
  const std::int64_t m = p.m;
  const std::int64_t n = p.n;
  const auto if_complex = [&](std::int64_t count) { return core::is_complex(p.dtype) ? count : 0; };
  switch (p.routine) {
    case Routine::Eigh:
      return {.reals = if_complex(p.vectors ? 1 + (5 * n) + (2 * n * n) : n), .integers = 3 + (5 * p.n)};
    case Routine::Eig: return {.reals = 2 * n};
    case Routine::Svd:
      return {.reals = if_complex(p.vectors ? n * std::max((5 * n) + 7, (2 * m) + (2 * n) + 1) : 7 * n),
              .integers = 8 * p.n};
    default: return {};
  }
}

/// Pairs the `n` real parts at `parts` with the imaginary parts that follow them.
void interleave(void* out, const void* parts, int n, std::size_t size) {
  const auto count = static_cast<std::size_t>(n);
  for (std::size_t i = 0; i < 2 * count; ++i) {
    std::memcpy(static_cast<std::byte*>(out) + (i * size),
                static_cast<const std::byte*>(parts) + (((i % 2 * count) + (i / 2)) * size), size);
  }
}

void call_lapack(const Procedure& lapack, const Problem& p, const Lengths& lengths, void* work, void* reals,
                 void* integers) {
  const bool complex = core::is_complex(p.dtype);
  const char form = p.transposed ? 'T' : 'N';
  const char job = p.vectors ? 'V' : 'N';
  void* const a = p.a.data;
  void* const b = p.b.data;
  void* const values = p.values.data;
  void* const info = p.info.data;
  switch (p.routine) {
    case Routine::Cholesky: return lapack('L', p.n, a, p.n, info);
    case Routine::Lu: return lapack(p.m, p.n, a, p.m, p.pivots.data, info);
    case Routine::LuSolve: return lapack(form, p.n, p.k, a, p.n, p.pivots.data, b, p.n, info);
    case Routine::Triangular: {
      const std::array<core::Bits, 2> one{core::encode(1, core::real_dtype(p.dtype)), 0};
      return lapack('L', p.lower ? 'L' : 'U', form, p.unit ? 'U' : 'N', p.n, p.k, one, a, p.n, b, p.n);
    }
    case Routine::Qr: return lapack(p.m, p.n, a, p.m, values, work, lengths.work, info);
    case Routine::FormQ: return lapack(p.m, p.n, p.k, a, p.m, values, work, lengths.work, info);
    case Routine::Eigh:
      if (!complex)
        return lapack(job, 'L', p.n, a, p.n, values, work, lengths.work, integers, lengths.integers, info);
      return lapack(job, 'L', p.n, a, p.n, values, work, lengths.work, reals, static_cast<int>(lengths.reals),
                    integers, lengths.integers, info);
    case Routine::Eig: {
      if (complex)
        return lapack('N', job, p.n, a, p.n, values, b, 1, b, p.n, work, lengths.work, reals, info);
      const bool asks = lengths.work < 0;
      void* const imaginary =
          static_cast<std::byte*>(reals) + (static_cast<std::size_t>(asks ? 0 : p.n) * itemsize(p.dtype));
      lapack('N', job, p.n, a, p.n, reals, imaginary, b, 1, b, p.n, work, lengths.work, info);
      if (!asks) interleave(values, reals, p.n, itemsize(p.dtype));
      return;
    }
    default: {
      const char columns = !p.vectors ? 'N' : p.k == p.n ? 'S' : 'A';
      const auto svd = [&](const auto&... rest) {
        lapack(columns, p.m, p.n, a, p.m, values, b, p.m, p.c.data, p.n, work, lengths.work, rest...);
      };
      return complex ? svd(reals, integers, info) : svd(integers, info);
    }
  }
}

Scratch scratch_for(const Procedure& lapack, const Problem& p) {
  Lengths lengths = fixed_lengths(p);
  if (p.routine >= Routine::Qr) {
    std::array<core::Bits, 2> answer{};
    core::Bits unused = 0;
    lengths.work = -1;
    call_lapack(lapack, p, lengths, answer.data(), &unused, &unused);
    const double best = core::real_dtype(p.dtype) == DType::Float32 ? core::from_bits<float>(answer[0])
                                                                    : core::from_bits<double>(answer[0]);
    // As a float32, the length may have been rounded down.
    lengths.work = static_cast<int>(
        std::clamp<double>(std::ceil(best * (1 + 0x1p-22)), 1, std::numeric_limits<int>::max()));
  }
  return {lengths, p.dtype};
}

class Lapack final : public Solver {
 public:
  Lapack(const core::Library& library, Workers& workers) : library_(library), workers_(workers) {
    for (const Names& names : kNames) {
      for (const auto& [letter, dtype] : {std::pair{'s', DType::Float32},
                                          {'d', DType::Float64},
                                          {'c', DType::Complex64},
                                          {'z', DType::Complex128}}) {
        const std::string stem = core::is_complex(dtype) ? names.complex : names.real;
        procedures_.try_emplace({names.routine, dtype}, library, letter + stem + '_');
      }
    }
  }

  [[nodiscard]] bool has(Routine routine) const override {
    return procedures_.contains({routine, DType::Float32});
  }

  std::size_t workspace_bytes(const Problem& problem) override {
    return scratch_for(procedure(problem), problem).bytes *
           static_cast<std::size_t>(workers_.wanted(problem.batch, grain(problem)));
  }

  void run(const Problem& problem, void* workspace, std::size_t /*workspace_bytes*/) override {
    const Procedure& lapack = procedure(problem);
    const Scratch scratch = scratch_for(lapack, problem);
    // OpenBLAS would wake its threads for some steps of even the smallest matrix.
    if (longest_side(problem) <= kLargestDealt) set_blas_threads(library_, 1);
    workers_.share(problem.batch, grain(problem), [&](int thread, std::int64_t first, std::int64_t end) {
      std::byte* const own =
          static_cast<std::byte*>(workspace) + (static_cast<std::size_t>(thread) * scratch.bytes);
      for (std::int64_t i = first; i < end; ++i)
        call_lapack(lapack, problem.at(i), scratch.lengths, own, own + scratch.reals_offset,
                    own + scratch.integers_offset);
    });
    set_blas_threads(library_, workers_.count());
  }

 private:
  [[nodiscard]] const Procedure& procedure(const Problem& p) const {
    return procedures_.at({p.routine, p.dtype});
  }

  static int longest_side(const Problem& p) { return std::max({p.m, p.n, p.k}); }

  static std::int64_t grain(const Problem& p) {
    const std::int64_t side = std::max(longest_side(p), 8);
    if (side > kLargestDealt) return p.batch;
    return std::max(core::ceil_div(kGrain, side * side * side), core::ceil_div(p.batch, kMostCallers));
  }

  core::Library library_;
  Workers& workers_;
  std::map<std::pair<Routine, DType>, Procedure> procedures_;
};

}  // namespace

std::unique_ptr<Solver> load_lapack(Workers& workers) {
  try {
    return std::make_unique<Lapack>(open_openblas(workers.count()), workers);
  } catch (const core::LibraryError&) {
    return nullptr;
  }
}

}  // namespace phalanx::backend::cpu
