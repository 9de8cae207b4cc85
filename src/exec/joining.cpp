#include "exec/joining.hpp"

#include <vector>

#include "exec/graph.hpp"
#include "exec/locked.hpp"
#include "exec/output_count.hpp"
#include "exec/runner.hpp"
#include "exec/view.hpp"

namespace phalanx::exec {
namespace {

/// Writes the first few together, and says how many. Whatever needs the care of a write ends the run.
std::size_t fill_some(Context& context, std::span<const Array> parts, std::span<const Array> values) {
  std::vector<Assignment> assignments;
  OutputCount count;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Array& value = values[i];
    if (value.shape() != values[0].shape() || value.dtype() != parts[i].dtype() ||
        view_of(value).source() != nullptr)
      break;
    Window from = view_of(value).resolve();
    if (from.node->is_shared() || !count.admits(*from.node)) break;
    assignments.push_back({view_of(parts[i]).resolve(true), std::move(from)});
  }
  if (assignments.size() < 2) return 0;
  Runner runner(context);
  Fusion fusion = runner.prepare(assignments);
  if (!fusion.is_complete()) return 0;
  runner.launch(fusion);
  return assignments.size();
}

}  // namespace

void fill_parts(std::span<const Array> parts, std::span<const Array> values) {
  while (!parts.empty()) {
    std::size_t done = 0;
    if (parts.size() > 1 && parts[0].size() > 0 && !core::is_complex(parts[0].dtype())) {
      Context& context = view_of(parts[0]).context();
      done = locked(context, [&] {
        return context.orphans.retrying([&] { return fill_some(context, parts, values); });
      });
    }
    if (done == 0) {
      parts[0].assign(values[0]);
      done = 1;
    }
    parts = parts.subspan(done);
    values = values.subspan(done);
  }
}

}  // namespace phalanx::exec
