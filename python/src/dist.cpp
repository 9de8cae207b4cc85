#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "bindings.hpp"
#include "dist/communicator.hpp"
#include "enums.hpp"
#include "errors.hpp"

namespace phalanx::python {
namespace {

using dist::Group;
using Operation = dist::CommunicationOperation;

nb::dict text_by_rank(const std::map<int, std::string>& texts) {
  const nb::dict result;
  for (const auto& [rank, text] : texts) result[nb::int_(rank)] = lossy_text(text);
  return result;
}

/// `str(value)`, which may hold the lone surrogates of a file name.
std::string text_of(nb::handle value) {
  const auto bytes = nb::cast<nb::bytes>(nb::str(value).attr("encode")("utf-8", "backslashreplace"));
  return {bytes.c_str(), bytes.size()};
}

Array array_argument(nb::handle value, const char* op) {
  if (const Array* x = as_array(value)) return *x;
  throw TypeError(fmt::format("{}: expected a phalanx array, got {}; asarray converts", op, type_of(value)));
}

int int_argument(nb::handle value, const char* name, const char* op) {
  if (PyIndex_Check(value.ptr()) == 0) {
    throw TypeError(fmt::format("{}: {} must be an integer, not {}", op, name, type_of(value)));
  }
  if (int result = 0; nb::try_cast(nb::int_(value), result)) return result;
  throw ValueError(fmt::format("{}: {} {} is out of range", op, name, text_of(value)));
}

/// Returns `convert()`. If that raises, the other ranks are told: they would otherwise pair their call with
/// this rank's next one.
template <class Convert>
auto converted(const Group& group, Operation operation, const Convert& convert) {
  try {
    return convert();
  } catch (const std::exception& error) {
    const std::string reason = error.what();
    without_gil([&] { dist::detail::Access::communicator(group).refuse(operation, reason); });
    throw;
  }
}

Array all_reduce_sum(const Group& group, nb::handle x) {
  const Array array =
      converted(group, Operation::AllReduceSum, [&] { return array_argument(x, "all_reduce_sum"); });
  return without_gil([&] { return group.all_reduce_sum(array); });
}

Array all_gather_uneven(const Group& group, nb::handle x, nb::handle axis) {
  const auto arguments = converted(group, Operation::AllGatherUneven, [&] {
    return std::pair{array_argument(x, "all_gather_uneven"), int_argument(axis, "axis", "all_gather_uneven")};
  });
  return without_gil([&] { return group.all_gather_uneven(arguments.first, arguments.second); });
}

Array broadcast(const Group& group, nb::handle x, nb::handle root) {
  const auto arguments = converted(group, Operation::Broadcast, [&] {
    return std::pair{x.is_none() ? std::nullopt : std::optional(array_argument(x, "broadcast")),
                     int_argument(root, "root", "broadcast")};
  });
  return without_gil([&] { return group.broadcast(arguments.first, arguments.second); });
}

dist::Vote agree(const Group& group, nb::handle ok, nb::handle reason) {
  const auto arguments = converted(group, Operation::FailureAgreement, [&] {
    const int truth = PyObject_IsTrue(ok.ptr());
    if (truth < 0) throw nb::python_error();
    return std::pair{truth != 0, reason.is_none() ? std::string() : text_of(reason)};
  });
  return without_gil([&] { return group.agree(arguments.first, arguments.second); });
}

void bind_comm_errors(nb::module_& module) {
  const nb::handle base = bind_error<dist::CommError>(
      module, "CommError", "The base of the errors that involve other ranks.", {error_class<Error>()});
  bind_error<dist::CollectiveMismatch>(
      module, "CollectiveMismatch", "The ranks made different calls. The group stays usable.", {base},
      [](const dist::CollectiveMismatch& e, nb::dict& fields) { fields["calls"] = text_by_rank(e.calls); });
  bind_error<dist::RemoteFailure>(module, "RemoteFailure",
                                  "Other ranks failed at their part of this call. The group stays usable.",
                                  {base}, [](const dist::RemoteFailure& e, nb::dict& fields) {
                                    fields["phase"] = e.phase;
                                    fields["failures"] = text_by_rank(e.failures);
                                  });
  bind_error<dist::PeerFailed>(
      module, "PeerFailed", "Ranks died or left. The group repeats this error.", {base},
      [](const dist::PeerFailed& e, nb::dict& fields) { fields["ranks"] = e.ranks; });
  bind_error<dist::Timeout>(module, "Timeout", "Ranks did not arrive in time. The group repeats this error.",
                            {base},
                            [](const dist::Timeout& e, nb::dict& fields) { fields["ranks"] = e.ranks; });
}

void bind_operations(nb::module_& module) {
  nb::enum_<Operation> operation(module, "CommunicationOperation", "A kind of communication.");
  operation.value("ALL_REDUCE_SUM", Operation::AllReduceSum)
      .value("ALL_GATHER_EVEN", Operation::AllGatherEven)
      .value("ALL_GATHER_UNEVEN", Operation::AllGatherUneven)
      .value("VARIABLE_ALL_TO_ALL", Operation::VariableAllToAll)
      .value("SEND_RECEIVE", Operation::SendReceive)
      .value("BROADCAST", Operation::Broadcast)
      .value("BARRIER", Operation::Barrier)
      .value("FAILURE_AGREEMENT", Operation::FailureAgreement);
  spell_as_text(operation, dist::parse_communication_operation);
}

void bind_group(nb::module_& module) {
  nb::class_<dist::Vote>(module, "Vote", "The outcome of `Group.agree`: true if all voted yes.",
                         nb::is_final())
      .def_prop_ro(
          "failures", [](const dist::Vote& self) { return text_by_rank(self.failures); },
          "The reason of each rank that voted no.")
      .def("__bool__", [](const dist::Vote& self) { return static_cast<bool>(self); })
      .def("__repr__", [](const dist::Vote& self) {
        return nb::str("Vote(failures={})").format(text_by_rank(self.failures));
      });

  nb::class_<Group>(module, "Group", "Ranks that make the same calls in the same order.", nb::is_final())
      .def_prop_ro("rank", &Group::rank)
      .def_prop_ro("size", &Group::size)
      .def_prop_ro("members", &Group::members, "The members' ranks in the world, in the order of this group.")
      .def_prop_rw(
          "timeout", [](const Group& self) { return self.timeout().count(); },
          [](const Group& self, double seconds) { self.set_timeout(dist::Seconds(seconds)); },
          "The most seconds that this rank waits for the others at any one point.")
      .def("all_reduce_sum", all_reduce_sum, "x"_a.none(),
           "The ranks' arrays added in member order, so that every rank gets the same bits.")
      .def(
          "all_gather_uneven", all_gather_uneven, "x"_a.none(), "axis"_a.none() = 0,
          "The ranks' arrays joined in member order. Their lengths along `axis` may differ, and may be zero.")
      .def("broadcast", broadcast, "x"_a.none(), "root"_a.none(),
           "A copy of the array of `root`. Other ranks pass None, or an array of that dtype and shape.")
      .def("barrier", &Group::barrier, nb::call_guard<ReleaseGil>(), "Returns once every rank has called it.")
      .def("agree", agree, "ok"_a.none(), "reason"_a.none() = "",
           "Tells every rank which ranks passed a false `ok`, and the text of their reasons.")
      .def("__repr__", [](const Group& self) {
        return fmt::format("Group(rank={}, size={})", self.rank(), self.size());
      });
}

}  // namespace

void bind_dist(nb::module_& module) {
  bind_comm_errors(module);
  bind_operations(module);
  bind_group(module);
  module.def(
      "init",
      [](double timeout, const std::optional<std::string>& transport) {
        return dist::init(dist::Seconds(timeout), transport);
      },
      "timeout"_a = 600.0, "transport"_a = nb::none(), nb::call_guard<ReleaseGil>(),
      "Joins the job that `phalanx run` started, and waits for its other ranks. Alone, it gives a group of "
      "one.");
}

}  // namespace phalanx::python
