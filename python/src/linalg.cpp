#include "linalg.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "errors.hpp"

namespace phalanx::python {
namespace {

using Waits = nb::call_guard<ReleaseGil>;

/// A class of named tuples of arrays. The module keeps it alive.
class Result {
 public:
  Result(nb::module_& module, const char* name, const char* fields) {
    module.attr(name) = nb::module_::import_("collections")
                            .attr("namedtuple")(name, fields, "module"_a = module.attr("__name__"));
    class_ = module.attr(name);
  }

  template <class... Arrays>
  nb::object operator()(const Arrays&... arrays) const {
    return class_(wrap(arrays)...);
  }

 private:
  nb::handle class_;
};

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

std::vector<int> axis_list(nb::handle axes) {
  if (axes.is_none()) throw TypeError("tensordot: a list of axes cannot be None");
  return to_axes(axes, "tensordot").list().value();
}

Array contract(const Array& a, const Array& b, nb::handle axes) {
  if (int count = 0; nb::try_cast(axes, count)) return tensordot(a, b, count);
  if (!nb::isinstance<nb::sequence>(axes) || nb::len(axes) != 2)
    throw TypeError("tensordot: axes must be an integer, or a pair of sequences of axes");
  return tensordot(a, b, axis_list(axes[0]), axis_list(axes[1]));
}

Array norm_of_matrices(const Array& x, bool keepdims, nb::handle ord) {
  if (!ord.is_none() && !nb::isinstance<nb::str>(ord)) {
    const auto number = to_scalar(ord, DType::Float64, "matrix_norm").as<double>();
    return without_gil([&] { return linalg::matrix_norm(x, keepdims, number); });
  }
  const std::string name = ord.is_none() ? "fro" : nb::cast<std::string>(ord);
  if (name != "fro" && name != "nuc")
    throw ValueError("matrix_norm: ord is '" + name + "', not 'fro', 'nuc' or a number");
  return without_gil([&] {
    return linalg::matrix_norm(x, keepdims, name == "fro" ? linalg::Norm::Frobenius : linalg::Norm::Nuclear);
  });
}

void bind_without_factors(nb::module_& module) {
  bind_products(module);
  module.def("matmul", matmul);
  module.def("matrix_transpose", matrix_transpose);
  module.def("cross", linalg::cross, nb::arg(), nb::arg(), nb::kw_only(), "axis"_a = -1, Waits());
  module.def("outer", linalg::outer);
  module.def("diagonal", linalg::diagonal, nb::arg(), nb::kw_only(), "offset"_a = 0);
  module.def(
      "trace",
      [](const Array& x, std::int64_t offset, nb::handle dtype) {
        return linalg::trace(x, offset, to_optional_dtype(dtype, "trace"));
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
  module.def("slogdet", [result = Result(module, "SlogdetResult", "sign logabsdet")](const Array& x) {
    const auto [sign, logabsdet] = without_gil([&] { return linalg::slogdet(x); });
    return result(sign, logabsdet);
  });
  module.def("lu_factor", [result = Result(module, "LUResult", "LU pivots")](const Array& x) {
    const auto [lu, pivots] = without_gil([&] { return linalg::lu_factor(x); });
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
      [result = Result(module, "QRResult", "Q R")](const Array& x, const std::string& mode) {
        if (mode != "reduced" && mode != "complete")
          throw ValueError("qr: mode is '" + mode + "', not 'reduced' or 'complete'");
        const auto [q, r] = without_gil([&] {
          return linalg::qr(x, mode == "reduced" ? linalg::QrMode::Reduced : linalg::QrMode::Complete);
        });
        return result(q, r);
      },
      nb::arg(), nb::kw_only(), "mode"_a = "reduced");
  module.def(
      "lstsq",
      [result = Result(module, "LstsqResult", "solution residuals rank singular_values")](
          const Array& a, const Array& b, std::optional<double> rcond) {
        const auto fit = without_gil([&] { return linalg::lstsq(a, b, rcond); });
        return result(fit.solution, fit.residuals, fit.rank, fit.singular_values);
      },
      nb::arg(), nb::arg(), "rcond"_a = nb::none());
  for (const auto& each : {std::pair{"pinv", &linalg::pinv}, {"matrix_rank", &linalg::matrix_rank}}) {
    module.def(
        each.first,
        [each](const Array& x, nb::handle rtol) {
          std::optional<Operand> tolerance;
          if (!rtol.is_none()) tolerance = to_operand(rtol, &x, each.first);
          return without_gil([&] { return each.second(x, tolerance); });
        },
        nb::arg(), nb::kw_only(), "rtol"_a = nb::none());
  }
}

void bind_spectral(nb::module_& module) {
  module.def(
      "svd",
      [result = Result(module, "SVDResult", "U S Vh")](const Array& x, bool full_matrices) {
        const auto [u, s, vh] = without_gil([&] { return linalg::svd(x, full_matrices); });
        return result(u, s, vh);
      },
      nb::arg(), nb::kw_only(), "full_matrices"_a = true);
  module.def("svdvals", linalg::svdvals, Waits());
  const auto def_eigen = [&](const char* name, const char* result_name,
                             linalg::EigResult (*function)(const Array&)) {
    module.def(name,
               [function, result = Result(module, result_name, "eigenvalues eigenvectors")](const Array& x) {
                 const auto [values, vectors] = without_gil([&] { return function(x); });
                 return result(values, vectors);
               });
  };
  def_eigen("eig", "EigResult", linalg::eig);
  def_eigen("eigh", "EighResult", linalg::eigh);
  module.def("eigvals", linalg::eigvals, Waits());
  module.def("eigvalsh", linalg::eigvalsh, Waits());
}

}  // namespace

void bind_products(nb::module_& module) {
  module.def("tensordot", contract, nb::arg(), nb::arg(), nb::kw_only(), "axes"_a = 2);
  module.def("vecdot", vecdot, nb::arg(), nb::arg(), nb::kw_only(), "axis"_a = -1);
}

void bind_matmul_mode(nb::module_& module) {
  module.def("matmul_mode", [] { return to_string(matmul_mode()); });
  module.def(
      "set_matmul_mode", [](const std::string& mode) { set_matmul_mode(mode); }, "mode"_a,
      "How all threads multiply float32 matrices from now on: 'plain', 'split' (tensor cores at float32 "
      "accuracy) or 'tf32'.");
}

void bind_linalg(nb::module_& module) {
  module.def("_error_class", linalg_error);
  nb::register_exception_translator(bind_error_in_time);
  bind_without_factors(module);
  bind_systems(module);
  bind_least_squares(module);
  bind_spectral(module);
}

}  // namespace phalanx::python
