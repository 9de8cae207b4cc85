// `with group.phase(name):`
#include <fmt/format.h>

#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "dist.hpp"
#include "errors.hpp"
#include "text.hpp"

namespace phalanx::python {
namespace {

using dist::Group;

/// Its members change only under the GIL.
class PhaseBlock {
 public:
  PhaseBlock(const Group& group, std::string name) : group_(group), name_(std::move(name)) {}

  void enter() {
    if (phase_) throw InvalidState(fmt::format("the phase '{}' has begun already", name_));
    phase_ = without_gil([&] { return std::make_unique<dist::Phase>(group_, name_); });
    thread_ = std::this_thread::get_id();
  }

  void exit(nb::handle /*type*/, nb::handle exception, nb::handle /*traceback*/) {
    if (!phase_ || thread_ != std::this_thread::get_id())
      throw InvalidState(fmt::format("this thread has not begun the phase '{}'", name_));
    const std::unique_ptr<dist::Phase> phase = std::move(phase_);
    std::optional<dist::Phase::Failure> failure;
    if (!exception.is_none())
      failure = {exception_text(exception), nb::isinstance(exception, error_class<dist::RemoteFailure>())};
    without_gil([&] { phase->end(failure); });
  }

 private:
  Group group_;
  std::string name_;
  std::unique_ptr<dist::Phase> phase_;
  std::thread::id thread_;
};

PhaseBlock phase(const Group& group, nb::handle name) {
  return {group,
          converted(group, dist::Verb::BeginPhase, [&](auto op) { return text_argument(name, "name", op); })};
}

}  // namespace

void bind_phases(nb::module_& module, nb::class_<Group>& group) {
  nb::class_<PhaseBlock>(module, "_Phase", "The context manager that `Group.phase` returns.", nb::is_final())
      .def("__enter__", &PhaseBlock::enter)
      .def("__exit__", &PhaseBlock::exit, nb::arg().none(), nb::arg().none(), nb::arg().none());
  group.def(
      "phase", phase, "name"_a.none(),
      "A `with` block that succeeds on all ranks or on none. At its end it waits for the live arrays "
      "that it made, and votes. A rank that raised gets its own exception, and the others RemoteFailure.");
}

}  // namespace phalanx::python
