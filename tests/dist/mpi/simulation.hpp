// Runs the MPI transport of three ranks over a simulated network, one event at a time.
//
// A rank is a function of the events that it has been given. So its state is that list, and a step runs the
// real code from the start until it waits for one more. Steps are remembered, and no threads are needed.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dist/mpi/transport.hpp"

namespace phalanx::dist::mpi::simulation {

inline constexpr int kRanks = 3;

/// Gives what the rank has to show for its calls. The rank then exits.
using Program = std::function<std::string(Transport&)>;

struct History {
  /// A message or a death, or with no peer, time passing until the rank's next deadline.
  struct Event {
    std::optional<int> peer;
    std::optional<Message> message;
  };

  std::vector<Event> events;
  std::array<std::vector<Message>, kRanks> sent;
  std::array<std::size_t, kRanks> received{};
  std::array<bool, kRanks> saw_death{};
  int timers = 0;
  std::optional<std::string> result;
  std::map<std::string, std::unique_ptr<History>> next;
};

using State = std::array<History*, kRanks>;

class World {
 public:
  explicit World(Program program) : program_(std::move(program)) {
    for (int rank = 0; rank < kRanks; ++rank) run(rank, roots_[rank]);
  }

  [[nodiscard]] State start() { return {&roots_[0], &roots_[1], &roots_[2]}; }

  [[nodiscard]] static bool can_deliver(const State& state, int from, int to) {
    return !state[to]->result && !state[to]->saw_death[from] &&
           state[to]->received[from] < state[from]->sent[to].size();
  }

  [[nodiscard]] State deliver(const State& state, int from, int to) {
    const Message& message = state[from]->sent[to][state[to]->received[from]];
    const Envelope& envelope = message.envelope();
    std::string key = "message";
    for (const std::uint64_t field :
         {std::uint64_t(from), std::uint64_t(envelope.kind), std::uint64_t(envelope.tag), envelope.number,
          envelope.group, envelope.epoch}) {
      key += std::to_string(field) + ' ';
    }
    key.append(reinterpret_cast<const char*>(message.body().data()), message.body().size());
    return step(state, to, key, {from, message});
  }

  /// What `dead` has sent to `to`, and has not arrived, is lost.
  [[nodiscard]] State report_death(const State& state, int dead, int to) {
    return step(state, to, "death" + std::to_string(dead), {dead, std::nullopt});
  }

  [[nodiscard]] State run_timer(const State& state, int rank) { return step(state, rank, "timer", {}); }

 private:
  struct Suspended {};

  class Replay final : public Network {
   public:
    Replay(int rank, History& history) : rank_(rank), history_(history) {}

    int rank() const override { return rank_; }
    int size() const override { return kRanks; }
    bool is_flushed(int /*peer*/) const override { return true; }
    Seconds now() const override { return now_; }

    void send(int peer, const Message& message) override {
      if (!is_suspended_) history_.sent[peer].push_back(message);
    }

    bool poll(Listener& listener) override {
      if (arrived_ == nullptr) return false;
      const History::Event& event = *std::exchange(arrived_, nullptr);
      if (event.message) {
        ++history_.received[event.peer.value()];
        listener.on_message(*event.peer, *event.message);
      } else {
        history_.saw_death[event.peer.value()] = true;
        listener.on_death(*event.peer);
      }
      return true;
    }

    void pause(Seconds /*idle*/, Seconds until) override {
      is_suspended_ = next_ == history_.events.size();
      if (is_suspended_) throw Suspended();
      const History::Event& event = history_.events[next_++];
      if (event.peer) {
        arrived_ = &event;
      } else {
        ++history_.timers;
        now_ = until;
      }
    }

   private:
    int rank_;
    History& history_;
    std::size_t next_ = 0;
    const History::Event* arrived_ = nullptr;
    Seconds now_{};
    bool is_suspended_ = false;
  };

  void run(int rank, History& history) const {
    Replay network(rank, history);
    Endpoint endpoint(network);
    try {
      history.result = program_(*make_world(endpoint));
      endpoint.part(Seconds(0), true);
    } catch (const Suspended&) {
      return;
    }
  }

  State step(State state, int rank, const std::string& key, const History::Event& event) {
    std::unique_ptr<History>& next = state[rank]->next[key];
    if (!next) {
      next = std::make_unique<History>();
      next->events = state[rank]->events;
      next->events.push_back(event);
      run(rank, *next);
    }
    state[rank] = next.get();
    return state;
  }

  Program program_;
  std::array<History, kRanks> roots_;
};

}  // namespace phalanx::dist::mpi::simulation
