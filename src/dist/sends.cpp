// The calls between two ranks.
#include <array>

#include <fmt/format.h>

#include "core/interrupt.hpp"
#include "dist/access.hpp"
#include "dist/binding.hpp"
#include "dist/leg.hpp"
#include "dist/reports.hpp"

namespace phalanx::dist {
namespace {

// Peers that keep pace never sleep, so the transfer has to look for interrupts itself.
constexpr int kStepsBetweenPolls = 256;

/// One call, with a leg for each half whose peer is another member.
class Transfer {
 public:
  struct Request {
    Verb verb;
    const Array* x = nullptr;
    std::optional<int> dst = std::nullopt;
    std::optional<int> src = std::nullopt;
    int tag = 0;
    const std::string* refusal = nullptr;
  };

  Transfer(detail::Communicator& group, const Request& request) : group_(group), request_(request) {}

  std::optional<Array> run() {
    group_.run_between(request_.verb, attempts_, [&] {
      // The legs let go of the device links before a failure drops those.
      Legs legs;
      prepare(legs);
      drive(legs);
      return conclude(legs);
    });
    if (failure_) std::rethrow_exception(failure_);
    return std::move(result_);
  }

 private:
  using Legs = std::array<std::optional<Leg>, 2>;

  [[nodiscard]] std::optional<Half> half_to(std::optional<int> peer) const {
    if (!peer || *peer < 0 || *peer >= group_.size() || *peer == group_.rank()) return std::nullopt;
    return Half{*peer, request_.tag};
  }

  void check(std::optional<int> peer, const char* role) const {
    if (!peer || half_to(peer)) return;
    const char* name = name_of(request_.verb);
    if (*peer != group_.rank()) {
      throw ValueError(
          fmt::format("{}: {} {} is not a rank of this group of {}", name, role, *peer, group_.size()));
    }
    if (request_.dst != request_.src) {
      throw ValueError(fmt::format("{}: {} {} is this rank itself, so the call could never be matched", name,
                                   role, *peer));
    }
  }

  void prepare(Legs& legs) {
    const Array* x = request_.x;
    attempts_.attempt([&] {
      if (request_.refusal != nullptr) throw Refusal(*request_.refusal);
      check(request_.dst, "dst");
      check(request_.src, "src");
      if (x != nullptr) group_.rules().check(request_.verb, *x);
      if (request_.dst == group_.rank()) {
        Staging staging(attempts_);
        staging.use(*x);
        staging.hold_input();
        staging.reserve(x->dtype(), x->shape());
        staging.result().assign(*x);
        staging.set_path("no link: it stayed on this rank");
        result_.emplace(staging.result());
      }
    });
    if (const auto half = half_to(request_.dst)) legs[0].emplace(group_, attempts_, *half, x);
    if (const auto half = half_to(request_.src))
      legs[1].emplace(group_, attempts_, *half, x != nullptr ? std::optional(x->device()) : std::nullopt);
  }

  void drive(Legs& legs) const {
    if (!legs[0] && !legs[1]) return;
    Transport& transport = group_.transport();
    const Transport::Pipes pipes = transport.connect(half_to(request_.dst), half_to(request_.src));
    if (legs[0]) legs[0]->attach(pipes.out);
    if (legs[1]) legs[1]->attach(pipes.in);
    const auto may_run = [&](int side) {
      const std::optional<Leg>& other = legs.at(1 - side);
      return legs.at(side) && !legs.at(side)->is_done() && !(other && other->needs_the_thread());
    };
    bool polls = false;
    const auto advance = [&] {
      bool moved = false;
      bool needs_polling = false;
      for (const int side : {0, 1}) {
        std::optional<Leg>& leg = legs.at(side);
        if (!leg) continue;
        if (!may_run(side)) {
          leg->stand_by();
          continue;
        }
        const Leg::Step step = leg->advance();
        moved |= step == Leg::Step::Moved;
        needs_polling |= step == Leg::Step::Polling;
      }
      return std::exchange(polls, needs_polling) != needs_polling || moved;
    };
    for (int steps = 1;; ++steps) {
      std::array<int, 2> awaited{};
      std::size_t count = 0;
      for (const int side : {0, 1}) {
        if (may_run(side)) awaited.at(count++) = legs.at(side).value().half().peer;
      }
      if (count == 0) break;
      transport.wait(advance, std::span(awaited).first(count), polls, group_);
      if (steps % kStepsBetweenPolls == 0) core::poll_interrupt();
    }
    transport.hang_up(group_);
  }

  /// Gives a peer that waits in a collective, if there is one.
  std::optional<int> conclude(Legs& legs) {
    const Rules& rules = group_.rules();
    std::map<int, std::string> failures;
    std::map<int, std::string> calls;
    for (const std::optional<Leg>& leg : legs) {
      if (!leg) continue;
      const int peer = leg->half().peer;
      if (const auto& reason = leg->remote_failure()) failures.emplace(rules.as_declared(peer), *reason);
      if (const auto& standoff = leg->standoff()) {
        if (!standoff->send && !standoff->receive) return peer;
        calls.emplace(peer, describe(standoff->send, standoff->receive));
        calls.emplace(group_.rank(), describe(half_to(request_.dst), half_to(request_.src)));
      }
    }
    const char* name = name_of(request_.verb);
    if (!failures.empty()) {
      failure_ = std::make_exception_ptr(remote_failure(name, name, failures));
    } else if (!calls.empty()) {
      failure_ = std::make_exception_ptr(standoff_error(request_.verb, calls));
    } else if (legs[1] && !attempts_.has_failed()) {
      result_.emplace(legs[1]->result());
    }
    return std::nullopt;
  }

  detail::Communicator& group_;
  Request request_;
  Attempts attempts_;
  std::exception_ptr failure_;  ///< One that leaves the group usable.
  std::optional<Array> result_;
};

}  // namespace

void Group::send(const Array& x, int dst, int tag) const {
  Transfer(*communicator_, {.verb = Verb::Send, .x = &x, .dst = dst, .tag = tag}).run();
}

Array Group::receive(int src, int tag) const {
  return Transfer(*communicator_, {.verb = Verb::Receive, .src = src, .tag = tag}).run().value();
}

Array Group::send_receive(const Array& x, int dst, int src, int tag) const {
  return Transfer(*communicator_, {Verb::SendReceive, &x, dst, src, tag}).run().value();
}

void refuse(const Group& group, Verb verb, std::optional<int> dst, std::optional<int> src, int tag,
            const std::string& reason) {
  try {
    Transfer(detail::Access::communicator(group), {verb, nullptr, dst, src, tag, &reason}).run();
  } catch (const Refusal&) {
    return;
  }
}

void refuse_send(const Route& route, const std::string& reason) {
  refuse(detail::Access::pair(route), Verb::Send, 1, std::nullopt, 0, reason);
}

}  // namespace phalanx::dist
