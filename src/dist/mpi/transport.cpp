#include "dist/mpi/transport.hpp"

#include <numeric>
#include <utility>

#include "dist/mpi/bulk.hpp"
#include "dist/mpi/rounds.hpp"
#include "dist/mpi/shrinker.hpp"

namespace phalanx::dist::mpi {
namespace {

constexpr std::size_t kEagerBytes = 4096;

/// A member makes one call at a time, and a send waits for its match. So a lane holds one exchange after
/// another, and one with another tag can only time out.
class LanePipe final : public Pipe {
 public:
  LanePipe(Link& link, Half half, Kind out, Kind in) : link_(link), half_(half), out_(out), in_(in) {}

  [[nodiscard]] int peer() const { return half_.peer; }

  std::span<std::byte> outbox() override {
    if (!link_.has_room(half_.peer, out_)) return {};
    if (!draft_) draft_.emplace(link_.envelope(out_, 0, half_.tag), link_.chunk_bytes());
    return draft_->body();
  }

  void push(std::size_t bytes) override {
    Message& draft = draft_.value();
    if (bytes < link_.chunk_bytes() / 2)
      return link_.send(half_.peer, Message(draft.envelope(), draft.body().first(bytes)));
    draft.shorten(bytes);
    link_.send(half_.peer, draft);
    draft_.reset();
  }

  std::optional<std::span<const std::byte>> front() override {
    const std::optional<Message> message = link_.front(half_.peer, in_);
    if (!message || message->envelope().tag != half_.tag) return std::nullopt;
    return message->body();
  }

  void pop() override { link_.pop(half_.peer, in_); }

 private:
  Link& link_;
  Half half_;
  Kind out_;
  Kind in_;
  std::optional<Message> draft_;
};

class MpiTransport final : public Transport {
 public:
  MpiTransport(Endpoint& endpoint, std::uint64_t group, std::vector<int> members)
      : link_(endpoint, group, std::move(members)),
        shrinker_(link_),
        outbox_({}, kHeaderRoom + kRoomPerMember * link_.size() + kEagerBytes) {}

  const char* name() const override { return "mpi"; }
  int rank() const override { return link_.rank(); }
  std::span<const int> members() const override { return link_.members(); }
  std::size_t eager_bytes() const override { return kEagerBytes; }

  std::span<std::byte> outbox() override { return outbox_.body(); }

  std::span<const std::span<const std::byte>> exchange(std::size_t bytes, Outcome outcome,
                                                       const Patience& patience) override {
    round_ = run_round(link_, outbox().first(bytes), outcome, patience);
    bodies_.clear();
    for (const Message& message : round_) bodies_.emplace_back(message.body());
    return bodies_;
  }

  void reduce(const Combiner& combine, const Piece& in, const Piece& out, std::span<const std::size_t> bounds,
              const Patience& patience) override {
    mpi::reduce(link_, combine, in, out, bounds, patience);
  }

  void gather(const Piece& own, std::span<const Piece> from, const Patience& patience) override {
    mpi::gather(link_, own, from, patience);
  }

  void all_to_all(std::span<const Piece> to, std::span<const Piece> from, std::size_t /*longest*/,
                  const Patience& patience) override {
    mpi::all_to_all(link_, to, from, patience);
  }

  Pipes connect(std::optional<Half> send, std::optional<Half> receive) override {
    out_.reset();
    in_.reset();
    return {send ? &out_.emplace(link_, *send, Kind::Forward, Kind::Backward) : nullptr,
            receive ? &in_.emplace(link_, *receive, Kind::Backward, Kind::Forward) : nullptr};
  }

  void wait(core::FunctionRef<bool()> ready, std::span<const int> awaited, bool polls,
            const Patience& patience) override {
    link_.await(
        ready, [&] { return Members(awaited.begin(), awaited.end()); }, patience,
        polls ? Link::Manner::Polling : Link::Manner::Pairwise);
  }

  void hang_up(const Patience& patience) override {
    Members peers;
    if (out_) peers.push_back(out_->peer());
    if (in_) peers.push_back(in_->peer());
    out_.reset();
    in_.reset();
    link_.flush(peers, patience.timeout());
  }

  void raise_alarm(std::uint64_t phase, std::string_view reason) override {
    link_.raise_alarm(phase, reason);
  }
  std::map<int, std::string> alarms(std::uint64_t phase) override { return link_.alarms(phase); }
  void restart(std::uint64_t phase) override { link_.restart(phase); }
  // Every message names its epoch, so the members need not meet.
  void resume(const Patience& /*patience*/) override {}

  std::uint64_t new_ticket(int /*size*/) override {
    const auto lock = link_.endpoint().lock();
    return link_.endpoint().new_group_number();
  }

  std::unique_ptr<Transport> subgroup(std::span<const int> members, std::uint64_t ticket) override {
    std::vector<int> ranks;
    for (const int member : members) ranks.push_back(link_.members()[member]);
    return std::make_unique<MpiTransport>(link_.endpoint(), ticket, std::move(ranks));
  }

  std::unique_ptr<Transport> shrink(Seconds timeout) override {
    Shrinker::Survivors survivors = shrinker_.run(timeout);
    return std::make_unique<MpiTransport>(link_.endpoint(), survivors.group, std::move(survivors.ranks));
  }

  std::optional<Breakdown> breakdown() override { return link_.breakdown(); }
  void leave() noexcept override { link_.leave(); }

 private:
  Link link_;
  Shrinker shrinker_;
  Message outbox_;
  std::vector<Message> round_;
  std::vector<std::span<const std::byte>> bodies_;
  std::optional<LanePipe> out_;
  std::optional<LanePipe> in_;
};

}  // namespace

std::unique_ptr<Transport> make_world(Endpoint& endpoint) {
  std::vector<int> ranks(endpoint.network().size());
  std::iota(ranks.begin(), ranks.end(), 0);
  return std::make_unique<MpiTransport>(endpoint, 0, std::move(ranks));
}

}  // namespace phalanx::dist::mpi
