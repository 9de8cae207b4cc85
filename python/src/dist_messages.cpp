// The calls between two ranks of a group.
#include <optional>
#include <string>

#include "dist.hpp"

namespace phalanx::python {
namespace {

using dist::Group;
using dist::Verb;

/// Converts the arguments of one call. A null handle is an argument that the call does not have.
class Message {
 public:
  struct Arguments {
    nb::handle x, dst, src, tag;
  };

  Message(const Group& group, Verb verb, const Arguments& given) {
    const char* op = dist::name_of(verb);
    // All are tried, because the refusal can reach only the peers that are known, and goes by the tag.
    std::exception_ptr first_error;
    const auto attempt = [&](nb::handle value, const auto& convert) {
      try {
        if (value.is_valid()) convert();
      } catch (const std::exception&) {
        if (!first_error) first_error = std::current_exception();
      }
    };
    attempt(given.x, [&] { x = array_argument(given.x, op); });
    attempt(given.dst, [&] { dst = int_argument(given.dst, "dst", op); });
    attempt(given.src, [&] { src = int_argument(given.src, "src", op); });
    attempt(given.tag, [&] { tag = int_argument(given.tag, "tag", op); });
    if (!first_error) return;
    converted([&] { std::rethrow_exception(first_error); },
              [&](const std::string& reason) { dist::refuse(group, verb, dst, src, tag, reason); });
  }

  std::optional<Array> x;
  std::optional<int> dst;
  std::optional<int> src;
  int tag = 0;
};

void send(const Group& group, nb::handle x, nb::handle dst, nb::handle tag) {
  const Message m(group, Verb::Send, {.x = x, .dst = dst, .src = {}, .tag = tag});
  without_gil([&] { group.send(m.x.value(), m.dst.value(), m.tag); });
}

Array receive(const Group& group, nb::handle src, nb::handle tag) {
  const Message m(group, Verb::Receive, {.x = {}, .dst = {}, .src = src, .tag = tag});
  return without_gil([&] { return group.receive(m.src.value(), m.tag); });
}

Array send_receive(const Group& group, nb::handle x, nb::handle dst, nb::handle src, nb::handle tag) {
  const Message m(group, Verb::SendReceive, {.x = x, .dst = dst, .src = src, .tag = tag});
  return without_gil([&] { return group.send_receive(m.x.value(), m.dst.value(), m.src.value(), m.tag); });
}

}  // namespace

void bind_messages(nb::class_<Group>& group) {
  group
      .def("send", send, "x"_a.none(), "dst"_a.none(), "tag"_a.none() = 0,
           "Returns once `dst` has received the array with the same tag, at every size.")
      .def("receive", receive, "src"_a.none(), "tag"_a.none() = 0,
           "What `src` sends with the same tag, on this rank's default device.")
      .def("send_receive", send_receive, "x"_a.none(), "dst"_a.none(), "src"_a.none(), "tag"_a.none() = 0,
           "Sends and receives at once, so that a ring cannot deadlock.");
}

}  // namespace phalanx::python
