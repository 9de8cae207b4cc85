// The module `phalanx.dist`: its errors, its names of operations, and `init`.
#include "dist.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <optional>
#include <string>

#include "enums.hpp"
#include "errors.hpp"

namespace phalanx::python {
namespace {

using Operation = dist::CommunicationOperation;

void bind_comm_errors(nb::module_& module) {
  const nb::handle base = bind_error<dist::CommError>(
      module, "CommError", "The base of the errors that involve other ranks.", {error_class<Error>()});
  bind_error<dist::CollectiveMismatch>(
      module, "CollectiveMismatch", "The ranks made different calls. The group stays usable.", {base},
      [](const dist::CollectiveMismatch& e, nb::dict& fields) { fields["calls"] = text_by_rank(e.calls); });
  bind_error<dist::RemoteFailure>(
      module, "RemoteFailure",
      "Other ranks failed in a phase or at their part of this call. The group stays usable.", {base},
      [](const dist::RemoteFailure& e, nb::dict& fields) {
        fields["phase"] = lossy_text(e.phase);
        fields["failures"] = text_by_rank(e.failures);
      });
  bind_error<dist::NotDeclared>(
      module, "NotDeclared", "The manifest does not allow this call. The group stays usable.", {base},
      [](const dist::NotDeclared& e, nb::dict& fields) { fields["operation"] = e.operation; });
  bind_error<dist::PeerFailed>(
      module, "PeerFailed", "Ranks died or left. The group repeats this error until `shrink`.", {base},
      [](const dist::PeerFailed& e, nb::dict& fields) { fields["ranks"] = e.ranks; });
  bind_error<dist::Timeout>(
      module, "Timeout", "Ranks did not arrive in time. The group repeats this error until `shrink`.", {base},
      [](const dist::Timeout& e, nb::dict& fields) { fields["ranks"] = e.ranks; });
  bind_error<dist::Evicted>(module, "Evicted",
                            "The others shrank a group without this rank. It is out of the job.", {base});
}

// The members are strings, which is all that `json` can write as text. Their values are their
// positions, as those of the other enumerations are.
void bind_operations(nb::module_& module) {
  nb::enum_<Operation> type(module, "CommunicationOperation", "A kind of communication.", nb::is_str());
  for (int position = 0; position <= static_cast<int>(Operation::FailureAgreement); ++position) {
    const auto operation = static_cast<Operation>(position);
    const std::string text = to_string(operation);
    const nb::str name(nb::str(text.c_str()).attr("upper")());
    type.str_value(name.c_str(), operation, text.c_str());
    const nb::object member = type.attr(name);
    member.attr("_value_") = position;
    type.attr("_value2member_map_")[nb::int_(position)] = member;
  }
  spell_as_text(type, dist::parse_communication_operation);
}

}  // namespace

void bind_dist(nb::module_& module) {
  bind_comm_errors(module);
  bind_operations(module);
  bind_group(module);
  module.def(
      "init",
      [](double timeout, const std::optional<std::string>& transport) {
        return dist::init(std::chrono::duration<double>(timeout), transport);
      },
      "timeout"_a = 600.0, "transport"_a = nb::none(), nb::call_guard<ReleaseGil>(),
      "Joins the job that `phalanx run`, `mpirun` or `srun` started, and waits for its other ranks. Alone, "
      "it gives a group of one.");
}

}  // namespace phalanx::python
