// Groups and the calls that all of their ranks make.
#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "dist.hpp"
#include "text.hpp"

namespace phalanx::python {
namespace {

using dist::Group;
using dist::Verb;

Array all_reduce_sum(const Group& group, nb::handle x) {
  const Array array = converted(group, Verb::AllReduceSum, [&](auto op) { return array_argument(x, op); });
  return without_gil([&] { return group.all_reduce_sum(array); });
}

Array all_reduce(const Group& group, nb::handle x, nb::handle reduction) {
  const auto arguments = converted(group, Verb::AllReduce, [&](auto op) {
    return std::pair{array_argument(x, op), dist::parse_reduction(text_argument(reduction, "op", op))};
  });
  return without_gil([&] { return group.all_reduce(arguments.first, arguments.second); });
}

Array reduce_scatter_sum(const Group& group, nb::handle x) {
  const Array array =
      converted(group, Verb::ReduceScatterSum, [&](auto op) { return array_argument(x, op); });
  return without_gil([&] { return group.reduce_scatter_sum(array); });
}

std::pair<Array, int> array_and_axis(const Group& group, Verb verb, nb::handle x, nb::handle axis) {
  return converted(group, verb,
                   [&](auto op) { return std::pair{array_argument(x, op), int_argument(axis, "axis", op)}; });
}

Array all_gather_even(const Group& group, nb::handle x, nb::handle axis) {
  const auto arguments = array_and_axis(group, Verb::AllGatherEven, x, axis);
  return without_gil([&] { return group.all_gather_even(arguments.first, arguments.second); });
}

Array all_gather_uneven(const Group& group, nb::handle x, nb::handle axis) {
  const auto arguments = array_and_axis(group, Verb::AllGatherUneven, x, axis);
  return without_gil([&] { return group.all_gather_uneven(arguments.first, arguments.second); });
}

nb::tuple variable_all_to_all(const Group& group, nb::handle x, nb::handle send_counts,
                              nb::handle recv_counts) {
  const auto arguments = converted(group, Verb::VariableAllToAll, [&](auto op) {
    return std::tuple{array_argument(x, op), counts_argument(send_counts, "send_counts", op),
                      recv_counts.is_none() ? std::nullopt
                                            : std::optional(counts_argument(recv_counts, "recv_counts", op))};
  });
  const dist::Received received = without_gil([&] {
    const auto& [array, sent, expected] = arguments;
    return group.variable_all_to_all(array, sent, expected);
  });
  return nb::make_tuple(wrap(received.values), received.counts);
}

Array broadcast(const Group& group, nb::handle x, nb::handle root) {
  const auto arguments = converted(group, Verb::Broadcast, [&](auto op) {
    return std::pair{x.is_none() ? std::nullopt : std::optional(array_argument(x, op)),
                     int_argument(root, "root", op)};
  });
  return without_gil([&] { return group.broadcast(arguments.first, arguments.second); });
}

dist::Vote agree(const Group& group, nb::handle ok, nb::handle reason) {
  const auto arguments = converted(group, Verb::Agree, [&](auto /*op*/) {
    const int truth = PyObject_IsTrue(ok.ptr());
    if (truth < 0) throw nb::python_error();
    return std::pair{truth != 0, reason.is_none() ? std::string() : printable(reason)};
  });
  return without_gil([&] { return group.agree(arguments.first, arguments.second); });
}

std::optional<Group> subgroup(const Group& group, nb::handle members) {
  const std::vector<int> ranks =
      converted(group, Verb::Subgroup, [&](auto op) { return ranks_argument(members, "members", op); });
  return without_gil([&] { return group.subgroup(ranks); });
}

void bind_vote(nb::module_& module) {
  nb::class_<dist::Vote>(module, "Vote", "The outcome of `Group.agree`: true if all voted yes.",
                         nb::is_final())
      .def_prop_ro(
          "failures", [](const dist::Vote& self) { return text_by_rank(self.failures); },
          "The reason of each rank that voted no.")
      .def("__bool__", [](const dist::Vote& self) { return static_cast<bool>(self); })
      .def("__repr__", [](const dist::Vote& self) {
        return nb::str("Vote(failures={})").format(text_by_rank(self.failures));
      });
}

void bind_collectives(nb::class_<Group>& group) {
  group
      .def("all_reduce_sum", all_reduce_sum, "x"_a.none(),
           "The ranks' arrays added in member order, so that every rank gets the same bits.")
      .def("all_reduce", all_reduce, "x"_a.none(), "op"_a.none() = "sum",
           R"(The ranks' arrays combined in member order by "sum", "min", "max" or "prod".)")
      .def("reduce_scatter_sum", reduce_scatter_sum, "x"_a.none(),
           "This rank's share of the rows of the sum. If they do not divide evenly, the first ranks get one "
           "more.")
      .def("all_gather_even", all_gather_even, "x"_a.none(), "axis"_a.none() = 0,
           "The ranks' arrays, which have one shape, joined in member order.")
      .def(
          "all_gather_uneven", all_gather_uneven, "x"_a.none(), "axis"_a.none() = 0,
          "The ranks' arrays joined in member order. Their lengths along `axis` may differ, and may be zero.")
      .def("variable_all_to_all", variable_all_to_all, "x"_a.none(), "send_counts"_a.none(),
           "recv_counts"_a = nb::none(),
           "Sends `send_counts[i]` rows of `x` to each rank i in turn. Returns the rows that came, in member "
           "order, and how many came from each rank. `recv_counts`, if given, is checked.")
      .def("broadcast", broadcast, "x"_a.none(), "root"_a.none(),
           "A copy of the array of `root`. Other ranks pass None, or an array of that dtype and shape.")
      .def("barrier", &Group::barrier, nb::call_guard<ReleaseGil>(), "Returns once every rank has called it.")
      .def("agree", agree, "ok"_a.none(), "reason"_a.none() = "",
           "Tells every rank which ranks passed a false `ok`, and the text of their reasons.");
}

}  // namespace

void bind_group(nb::module_& module) {
  bind_vote(module);
  nb::class_<Group> group(module, "Group", "Ranks that make the same calls in the same order.",
                          nb::is_final());
  group.def_prop_ro("rank", &Group::rank)
      .def_prop_ro("size", &Group::size)
      .def_prop_ro("members", &Group::members, "The members' ranks in the world, in the order of this group.")
      .def_prop_ro("transport", &Group::transport, R"(Either "shm" or "mpi".)")
      .def("subgroup", subgroup, "members"_a.none(),
           "Every rank passes the same ranks of this group. Those get a group in that order, and the others "
           "None.")
      .def("shrink", &Group::shrink, nb::call_guard<ReleaseGil>(),
           "The group of the ranks that call this within the timeout. They must be a majority of those not "
           "known to be dead, and the others get Evicted.")
      .def("__repr__", [](const Group& self) {
        return fmt::format("Group(rank={}, size={})", self.rank(), self.size());
      });
  bind_timeout(group);
  bind_collectives(group);
  bind_messages(group);
  bind_phases(module, group);
  bind_manifests(module, group);
}

}  // namespace phalanx::python
