#include "dist/gpu/conveyors.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include <phalanx/errors.hpp>

#include "dist/gpu/parcels.hpp"
#include "dist/gpu/script.hpp"

namespace phalanx::dist::gpu {
namespace {

enum class Need : std::uint8_t {
  Say,      ///< Push `said_`.
  Hear,     ///< Pop into `heard_`.
  Turn,     ///< Be the only one of this rank to use a channel.
  Channel,  ///< The channel is idle.
  Host,     ///< The host's conveyor does the rest.
};

class DeviceConveyor final : public Conveyor {
 public:
  DeviceConveyor(std::shared_ptr<Connections> connections, const Choice& choice, Role role, int rank,
                 int peer, const Array& array, std::unique_ptr<Conveyor> host)
      : connections_(std::move(connections)),
        choice_(choice),
        sends_(role == Role::Sender),
        rank_(rank),
        peer_(peer),
        array_(array),
        device_(array.device()),
        host_(std::move(host)),
        script_(choose_script()) {}

  ~DeviceConveyor() override { let_go(); }
  DeviceConveyor(const DeviceConveyor&) = delete;
  DeviceConveyor& operator=(const DeviceConveyor&) = delete;

  Step advance(Pipe& pipe) override {
    if (is_done_) return Step::Done;
    if (need_ == Need::Host) return host_->advance(pipe);
    if (choice_.obstacle != nullptr) choice_.give_up(device_, choice_.obstacle);
    try {
      if (need_ && !meet(*need_, pipe))
        return need_ == Need::Say || need_ == Need::Hear ? Step::Waiting : Step::Polling;
      need_ = script_.resume();
    } catch (const DriverError&) {
      throw LinkFailure();
    } catch (const Unsupported&) {
      throw LinkFailure();
    }
    if (need_) return Step::Moved;
    let_go();
    is_done_ = true;
    return Step::Done;
  }

  [[nodiscard]] bool needs_the_thread() const override { return need_ == Need::Channel; }

  [[nodiscard]] const char* path() const override {
    if (need_ == Need::Host) return nullptr;
    return choice_.link == Link::Ipc ? kIpcName : peers_of(device_).channel_name();
  }

 private:
  Script<Need> choose_script() {
    if (choice_.link == Link::Channel) return through_channel();
    return sends_ ? offer_depot() : read_depot();
  }

  bool meet(Need need, Pipe& pipe) {
    if (need == Need::Say) {
      const std::span<std::byte> room = pipe.outbox();
      if (room.empty()) return false;
      std::memcpy(room.data(), &said_, sizeof(Note));
      pipe.push(sizeof(Note));
      return true;
    }
    if (need == Need::Hear) {
      const auto message = pipe.front();
      if (!message) return false;
      std::memcpy(&heard_, message->data(), sizeof(Note));
      pipe.pop();
      return true;
    }
    if (need == Need::Channel) return channel_->is_idle();
    has_turn_ = !std::exchange(connections_->turn_is_taken, true);
    return has_turn_;
  }

  void let_go() noexcept {
    channel_.reset();
    depot_.reset();
    if (std::exchange(has_turn_, false)) connections_->turn_is_taken = false;
  }

  [[nodiscard]] std::size_t count_parcels(std::size_t parcel) const {
    return (array_.nbytes() + parcel - 1) / parcel;
  }
  [[nodiscard]] Stretch stretch(std::size_t i, std::size_t parcel) const {
    return Stretch{0, array_.nbytes()}.part(i * parcel, parcel);
  }
  void await_device() const { exec::wait(exec::context(device_)); }

  // The sender fills the halves of its depot in turn, and says so. The receiver says when it has read one.
  Script<Need> offer_depot() {
    depot_ = Depot::borrow(device_);
    said_ = ipc_greeting(choice_, device_, *depot_);
    co_yield Need::Say;
    co_yield Need::Hear;
    if (heard_.is_able == 0) co_yield Need::Host;
    const std::size_t half = depot_->bytes() / 2;
    const std::size_t count = count_parcels(half);
    for (std::size_t i = 0; i < count + 2; ++i) {
      if (i >= 2) co_yield Need::Hear;
      if (i >= count) continue;
      pack(array_, stretch(i, half), depot_->data() + (i % 2 * half));
      await_device();
      co_yield Need::Say;
    }
    co_yield Need::Say;
    co_yield Need::Hear;
  }

  Script<Need> read_depot() {
    co_yield Need::Hear;
    std::byte* depot = heard_.is_able != 0 ? connections_->open(choice_, device_, heard_.key) : nullptr;
    said_.is_able = depot != nullptr ? 1 : 0;
    co_yield Need::Say;
    if (depot == nullptr) co_yield Need::Host;
    const std::size_t half = heard_.depot_bytes / 2;
    for (std::size_t i = 0; i < count_parcels(half); ++i) {
      co_yield Need::Hear;
      unpack(depot + (i % 2 * half), array_, stretch(i, half));
      await_device();
      co_yield Need::Say;
    }
    // A sender that gave up may have used its depot again. Only its word shows that what was read is good.
    co_yield Need::Hear;
    co_yield Need::Say;
  }

  Script<Need> through_channel() {
    KeptChannel& kept = (sends_ ? connections_->to : connections_->from)[peer_];
    said_ = channel_greeting(choice_, device_, kept);
    co_yield sends_ ? Need::Say : Need::Hear;
    co_yield sends_ ? Need::Hear : Need::Say;
    if (said_.is_able == 0 || heard_.is_able == 0) co_yield Need::Host;
    const bool is_new = said_.has_channel == 0 || heard_.has_channel == 0;
    const std::size_t parcel =
        std::min<std::size_t>({said_.depot_bytes, heard_.depot_bytes, array_.nbytes()});

    // Kernels of two channels on one GPU may hold each other up, so each rank lets one run at a time. Both
    // ends take their turn in one order of all ranks, which rules out a cycle. With the even ranks first, a
    // ring needs about two turns.
    const bool is_first = std::pair(rank_ % 2, rank_) < std::pair(peer_ % 2, peer_);
    if (!is_first) co_yield Need::Hear;
    co_yield Need::Turn;
    depot_ = std::make_shared<Depot>(device_, parcel);
    if (is_new && is_first) said_.key = peers_of(device_).new_channel_key();
    co_yield Need::Say;
    if (is_first) co_yield Need::Hear;

    channel_ = std::move(kept.channel);
    if (is_new) {
      channel_.reset();
      channel_ = peers_of(device_).join(is_first ? said_.key : heard_.key, 2, sends_ ? 0 : 1);
      co_yield Need::Channel;
    }
    for (std::size_t i = 0; i < count_parcels(parcel); ++i) {
      start_parcel(stretch(i, parcel));
      co_yield Need::Channel;
      if (!sends_) unpack(depot_->data(), array_, stretch(i, parcel));
    }
    if (!sends_) await_device();
    // The library may still be sending when the sender's kernel has ended.
    co_yield sends_ ? Need::Hear : Need::Say;
    kept.device = device_;
    kept.channel = std::move(channel_);
  }

  void start_parcel(Stretch part) {
    const std::array transfer{backend::Channel::Transfer{sends_ ? 1 : 0, depot_->data(), part.bytes}};
    if (!sends_) return channel_->start({}, transfer, depot_);
    pack(array_, part, depot_->data());
    channel_->start(transfer, {}, depot_);
  }

  const std::shared_ptr<Connections> connections_;
  const Choice choice_;
  const bool sends_;
  const int rank_;
  const int peer_;
  const Array array_;
  const Device device_;
  const std::unique_ptr<Conveyor> host_;
  Script<Need> script_;
  std::optional<Need> need_;
  bool is_done_ = false;
  Note said_;
  Note heard_;
  std::shared_ptr<Depot> depot_;
  std::unique_ptr<backend::Channel> channel_;
  bool has_turn_ = false;
};

}  // namespace

std::unique_ptr<Conveyor> device_conveyor(std::shared_ptr<Connections> connections, Role role,
                                          const DeviceLinks::End& from, const DeviceLinks::End& to,
                                          const Array& array, const Piece& staged) {
  const bool sends = role == Role::Sender;
  std::unique_ptr<Conveyor> host = sends ? host_sender(staged) : host_receiver(staged);
  const Choice choice = choose(std::array{from.site, to.site});
  if (choice.link == Link::Host || array.nbytes() == 0) return host;
  return std::make_unique<DeviceConveyor>(std::move(connections), choice, role, (sends ? from : to).rank,
                                          (sends ? to : from).rank, array, std::move(host));
}

}  // namespace phalanx::dist::gpu
