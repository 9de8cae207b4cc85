// The network over the plug-in.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "dist/mpi/network.hpp"
#include "dist/mpi/plugin.hpp"

namespace phalanx::dist::mpi {

/// One receive is always posted for each peer, and its failure is how a death shows. A message that is too
/// long for it follows one that holds only its length. MPI sees no memory but that of this object and of
/// messages that it holds, so it must never be destroyed.
class PluginNetwork final : public Network {
 public:
  /// The plug-in is open.
  PluginNetwork(const PhalanxMpiPlugin& plugin, int rank, int size);

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(peers_.size()); }
  void send(int peer, const Message& message) override;
  [[nodiscard]] bool is_flushed(int peer) const override;
  bool poll(Listener& listener) override;
  [[nodiscard]] Seconds now() const override;
  void pause(Seconds idle, Seconds until) override;

  /// Makes the last call to MPI. Afterwards sends are dropped, and `poll` throws.
  void close();

 private:
  struct Peer {
    std::vector<std::byte> inbox;
    std::optional<Message> arriving;  ///< A long message, whose length has come.
    int sending = 0;
    bool is_dead = false;
  };
  struct Send {
    int peer;
    Message message;
  };

  void start_send(int peer, const Message& owner, std::span<const std::byte> bytes);
  void start_receive(int peer);
  void end_send(const PhalanxMpiEvent& event);
  void end_receive(const PhalanxMpiEvent& event, Listener& listener);
  void bury(int peer);

  const PhalanxMpiPlugin& plugin_;
  int rank_;
  std::vector<Peer> peers_;
  std::unordered_map<std::uint64_t, Send> sends_;
  std::uint64_t next_cookie_;  ///< The cookie of a receive is its peer, and those of sends come above.
  std::vector<int> unreported_deaths_;
  Seconds last_poll_{};
  unsigned generation_;
  bool is_closed_ = false;
};

}  // namespace phalanx::dist::mpi
