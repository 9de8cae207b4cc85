// `phalanx.linalg`.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <exception>
#include <optional>
#include <string>
#include <utility>

#include "bindings.hpp"
#include "choices.hpp"
#include "diagonal.hpp"
#include "errors.hpp"
#include "ops/linalg/library.hpp"
#include "sequences.hpp"

namespace phalanx::python {
namespace {

/// A fork that meets the loading of OpenBLAS can hang either process. `os.fork` holds the GIL, so the library
/// is loaded before that is released.
struct LoadBeforeForks {
  LoadBeforeForks() {
    static bool loaded = false;
    if (loaded || is_only_thread()) return;
    (void)linalg::has_routine(Device("cpu"), linalg::Routine::Cholesky);
    loaded = true;
  }
};

struct Waiting {
  LoadBeforeForks first;
  ReleaseGil then;
};

using Waits = nb::call_guard<Waiting>;

template <class Work>
auto waiting(const Work& work) {
  const Waiting guard;
  return work();
}

/// It derives from NumPy's, and importing NumPy starts threads. So it is bound when it is first needed.
nb::object linalg_error() {
  const nb::object numpy_error = nb::module_::import_("numpy.linalg").attr("LinAlgError");
  nb::module_ module = nb::module_::import_("phalanx.linalg");
  static const nb::handle bound = bind_error<linalg::LinAlgError>(
      module, "LinAlgError",
      "A matrix is singular or not positive definite, or an iteration did not converge.",
      {error_class<GpuError>(), numpy_error},
      [](const linalg::LinAlgError& error, nb::dict& fields) { fields["info"] = error.info; });
  return nb::borrow(bound);
}

/// Runs before the translator of all errors, and leaves each to it.
void bind_error_in_time(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const linalg::LinAlgError&) {
    linalg_error();
    throw;
  }
}

Array norm_of_matrices(const Array& x, bool keepdims, nb::handle ord) {
  if (!ord.is_none() && !nb::isinstance<nb::str>(ord)) {
    const auto number = to_scalar(ord, DType::Float64, "matrix_norm").as<double>();
    return waiting([&] { return linalg::matrix_norm(x, keepdims, number); });
  }
  const std::string name = ord.is_none() ? "fro" : nb::cast<std::string>(ord);
  if (name != "fro" && name != "nuc")
    throw ValueError("matrix_norm: ord is '" + name + "', not 'fro', 'nuc' or a number");
  return waiting([&] {
    return linalg::matrix_norm(x, keepdims, name == "fro" ? linalg::Norm::Frobenius : linalg::Norm::Nuclear);
  });
}

void bind_without_factors(nb::module_& module) {
  bind_products(module);
  module.def("matrix_transpose", matrix_transpose);
  module.def("cross", linalg::cross, nb::arg(), nb::arg(), nb::kw_only(), "axis"_a = -1, Waits());
  module.def("outer", linalg::outer);
  module.def(
      "diagonal", [](const Array& x, Diagonal offset) { return linalg::diagonal(x, offset.number); },
      nb::arg(), nb::kw_only(), "offset"_a = 0);
  module.def(
      "trace",
      [](const Array& x, Diagonal offset, nb::handle dtype) {
        return linalg::trace(x, offset.number, to_optional_dtype(dtype, "trace"));
      },
      nb::arg(), nb::kw_only(), "offset"_a = 0, "dtype"_a = nb::none());
  module.def("matrix_power", linalg::matrix_power, Waits());
  module.def("matrix_norm", norm_of_matrices, nb::arg(), nb::kw_only(), "keepdims"_a = false,
             "ord"_a.none() = "fro");
  module.def(
      "vector_norm",
      [](const Array& x, nb::handle axis, bool keepdims, double ord) {
        return linalg::vector_norm(x, to_axes(axis, "vector_norm"), keepdims, ord);
      },
      nb::arg(), nb::kw_only(), "axis"_a = nb::none(), "keepdims"_a = false, "ord"_a = 2);
}

void bind_systems(nb::module_& module) {
  module.def("cholesky", linalg::cholesky, nb::arg(), nb::kw_only(), "upper"_a = false, Waits());
  module.def("solve", linalg::solve, Waits());
  module.def("inv", linalg::inv, Waits());
  module.def("det", linalg::det, Waits());
  module.def("slogdet", [result = ResultClass(module, "SlogdetResult", "sign logabsdet")](const Array& x) {
    const auto [sign, logabsdet] = waiting([&] { return linalg::slogdet(x); });
    return result(sign, logabsdet);
  });
  module.def("lu_factor", [result = ResultClass(module, "LUResult", "LU pivots")](const Array& x) {
    const auto [lu, pivots] = waiting([&] { return linalg::lu_factor(x); });
    return result(lu, pivots);
  });
  module.def("lu_solve", linalg::lu_solve, nb::arg(), nb::arg(), nb::arg(), nb::kw_only(),
             "adjoint"_a = false, Waits());
  module.def("solve_triangular", linalg::solve_triangular, nb::arg(), nb::arg(), nb::kw_only(), "upper"_a,
             "unitriangular"_a = false, Waits());
}

void bind_least_squares(nb::module_& module) {
  module.def(
      "qr",
      [result = ResultClass(module, "QRResult", "Q R")](const Array& x, nb::handle mode) {
        using linalg::QrMode;
        const auto chosen = to_choice<QrMode>(mode, "mode", "qr",
                                              {{"reduced", QrMode::Reduced}, {"complete", QrMode::Complete}});
        const auto [q, r] = waiting([&] { return linalg::qr(x, chosen); });
        return result(q, r);
      },
      nb::arg(), nb::kw_only(), "mode"_a = "reduced");
  module.def(
      "lstsq",
      [result = ResultClass(module, "LstsqResult", "solution residuals rank singular_values")](
          const Array& a, const Array& b, std::optional<double> rcond) {
        const auto fit = waiting([&] { return linalg::lstsq(a, b, rcond); });
        return result(fit.solution, fit.residuals, fit.rank, fit.singular_values);
      },
      nb::arg(), nb::arg(), "rcond"_a = nb::none());
  for (const auto& each : {std::pair{"pinv", &linalg::pinv}, {"matrix_rank", &linalg::matrix_rank}}) {
    module.def(
        each.first,
        [each](const Array& x, nb::handle rtol) {
          std::optional<Operand> tolerance;
          if (!rtol.is_none()) tolerance = to_operand(rtol, &x, each.first);
          return waiting([&] { return each.second(x, tolerance); });
        },
        nb::arg(), nb::kw_only(), "rtol"_a = nb::none());
  }
}

void bind_spectral(nb::module_& module) {
  module.def(
      "svd",
      [result = ResultClass(module, "SVDResult", "U S Vh")](const Array& x, bool full_matrices) {
        const auto [u, s, vh] = waiting([&] { return linalg::svd(x, full_matrices); });
        return result(u, s, vh);
      },
      nb::arg(), nb::kw_only(), "full_matrices"_a = true);
  module.def("svdvals", linalg::svdvals, Waits());
  const auto def_eigen = [&](const char* name, const char* result_name,
                             linalg::EigResult (*function)(const Array&)) {
    module.def(name, [function,
                      result = ResultClass(module, result_name, "eigenvalues eigenvectors")](const Array& x) {
      const auto [values, vectors] = waiting([&] { return function(x); });
      return result(values, vectors);
    });
  };
  def_eigen("eig", "EigResult", linalg::eig);
  def_eigen("eigh", "EighResult", linalg::eigh);
  module.def("eigvals", linalg::eigvals, Waits());
  module.def("eigvalsh", linalg::eigvalsh, Waits());
}

}  // namespace

void bind_linalg(nb::module_& module) {
  module.def("_error_class", linalg_error);
  nb::register_exception_translator(bind_error_in_time);
  bind_without_factors(module);
  bind_systems(module);
  bind_least_squares(module);
  bind_spectral(module);
}

}  // namespace phalanx::python
