#include "ops/linalg/library.hpp"

#include <algorithm>
#include <vector>

#include <phalanx/creation.hpp>
#include <phalanx/manipulation.hpp>

#include "exec/launch.hpp"
#include "exec/view.hpp"
#include "ops/linalg/stacks.hpp"

namespace phalanx::linalg {

bool has_routine(Device device, Routine routine) {
  exec::Context& context = exec::context(device);
  const exec::Lock lock(context.mutex);
  const backend::Solver* solver = context.backend->solver();
  return solver != nullptr && solver->has(routine);
}

bool is_many_small(const Array& stack, std::int64_t longest_side) {
  constexpr std::int64_t kMany = 8;
  return !exec::view_of(stack).context().traits.host_memory && stack.shape()[0] >= kMany &&
         std::max(rows(stack), columns(stack)) <= longest_side;
}

Array clean_info(const Array& stack) { return zeros({stack.shape()[0]}, DType::Int32, stack.device()); }

Array run_routine(std::string_view op, backend::Problem problem, const Operands& operands) {
  const Array& a = *operands.a;
  problem.dtype = a.dtype();
  problem.batch = a.shape()[0];
  problem.m = static_cast<int>(rows(a));
  problem.n = static_cast<int>(columns(a));
  const Array info = clean_info(a);

  struct Passed {
    backend::Problem::Operand* place;
    Array array;  ///< Row-major, as a launch takes it.
    bool written;
  };
  std::vector<Passed> passed;
  const auto pass = [&](backend::Problem::Operand& place, const Array* array, bool written) {
    if (array != nullptr)
      passed.push_back({&place, array->ndim() == 3 ? matrix_transpose(*array) : *array, written});
  };
  const bool solves = problem.routine == Routine::LuSolve || problem.routine == Routine::Triangular;
  pass(problem.a, operands.a, !solves);
  pass(problem.b, operands.b, true);
  pass(problem.c, operands.c, true);
  pass(problem.values, operands.values, problem.routine != Routine::FormQ);
  pass(problem.pivots, operands.pivots, !solves);
  pass(problem.info, &info, true);
  std::vector<exec::LaunchOperand> launched;
  for (const Passed& each : passed) launched.push_back({&each.array, each.written});

  exec::Context& context = exec::view_of(a).context();
  exec::launch(context, op, launched, {.fits_a_graph = false},
               [&](std::span<const exec::Stretch> stretches, const exec::Workspace& workspace) {
                 for (std::size_t i = 0; i < passed.size(); ++i) {
                   const Array& array = passed[i].array;
                   const std::size_t start = static_cast<std::size_t>(stretches[i].first) *
                                             itemsize(core::real_dtype(array.dtype()));
                   *passed[i].place = {static_cast<std::byte*>(stretches[i].memory) + start,
                                       array.nbytes() / static_cast<std::size_t>(problem.batch)};
                 }
                 backend::Solver* solver = context.backend->solver();
                 const std::size_t bytes = solver->workspace_bytes(problem);
                 const backend::Handle room = bytes > 0 ? workspace(bytes) : nullptr;
                 return [problem, solver, room, bytes] { solver->run(problem, room, bytes); };
               });
  return info;
}

}  // namespace phalanx::linalg
