#include "dist/gpu/relay.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <exception>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "backend/interop.hpp"
#include "core/exit.hpp"
#include "core/function_ref.hpp"
#include "core/interrupt.hpp"
#include "core/rounding.hpp"

namespace phalanx::dist::gpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kAlignment = backend::Interop::kAlignment;
constexpr Seconds kSpin{1e-3};
constexpr Seconds kBetweenRounds{20e-3};
/// A library takes seconds to find its way between the cards, whatever the group's timeout.
constexpr Seconds kLeastToConnect{60};

std::vector<Note> share(Call& call, const Note& own) {
  std::vector<Note> notes;
  for (const Message& message : call.share(std::as_bytes(std::span(&own, 1))))
    std::memcpy(&notes.emplace_back(), message.payload.data(), sizeof(Note));
  return notes;
}

bool all_are_able(std::span<const Note> notes) {
  return std::ranges::all_of(notes, [](const Note& note) { return note.is_able != 0; });
}

/// A link also fails when a peer dies, and then that death is the error to report. A rank that has died may
/// have joined one round more than this one, but not two. So this follows the round in which the members
/// heard of a failure, and `own` is that of this rank, if any.
void fail_unless_a_peer_is_lost(Call& call, const std::exception_ptr& own) {
  call.confirm();
  if (own) call.attempt([&] { std::rethrow_exception(own); });
  call.confirm();
}

/// Each half of a depot has a parcel for every member.
std::size_t largest_parcel(std::span<const Note> notes) {
  const std::size_t depot = std::ranges::min(notes, {}, &Note::depot_bytes).depot_bytes;
  return depot / 2 / notes.size() / kAlignment * kAlignment;
}

/// What both kinds have.
class DepotRelay : public Relay {
 public:
  DepotRelay(Call& call, Device device) : call_(call), device_(device) {}

  [[nodiscard]] std::size_t parcel_bytes() const final { return parcel_bytes_; }

 protected:
  [[nodiscard]] std::size_t offset(int half, int member) const {
    return static_cast<std::size_t>((half * call_.size()) + member) * parcel_bytes_;
  }
  void await_device() {
    call_.attempt([&] { exec::wait(exec::context(device_)); });
  }

  Call& call_;
  Device device_;
  std::shared_ptr<Depot> depot_;
  std::size_t parcel_bytes_ = 0;
};

/// A rank writes only its own depot, and reads those of the others in place. The halves take turns: whoever
/// joins the round of one step has done reading the step before.
class IpcRelay final : public DepotRelay {
 public:
  using DepotRelay::DepotRelay;

  bool open(const Choice& choice, Connections& connections) {
    Note own;
    call_.attempt([&] {
      depot_ = Depot::borrow(device_);
      own = ipc_greeting(choice, device_, *depot_);
    });
    const std::vector<Note> notes = share(call_, own);
    if (!all_are_able(notes)) return false;
    parcel_bytes_ = largest_parcel(notes);
    std::exception_ptr failure;
    call_.attempt([&] {
      try {
        for (const Note& note : notes) {
          const bool is_own = std::ssize(depots_) == call_.rank();
          depots_.push_back(is_own ? depot_->data() : connections.open(choice, device_, note.key));
          if (depots_.back() == nullptr) own.is_able = 0;
        }
      } catch (const Unsupported&) {
        failure = std::current_exception();
        own.is_able = 0;
      }
    });
    if (all_are_able(share(call_, own))) return true;
    fail_unless_a_peer_is_lost(call_, failure);
    return false;
  }

  [[nodiscard]] const char* name() const override { return kIpcName; }
  [[nodiscard]] std::byte* outbox(int member) const override {
    return depot_->data() + offset(half_, member);
  }

  std::vector<std::byte*> exchange(Parcels parcels, std::span<const std::size_t> /*sent*/,
                                   std::span<const std::size_t> /*received*/) override {
    finish();
    std::vector<std::byte*> arrived = depots_;
    for (std::byte*& parcel : arrived)
      parcel += offset(half_, parcels == Parcels::OneForAll ? 0 : call_.rank());
    half_ = 1 - half_;
    return arrived;
  }

  // After the last step, the round keeps the depot from its next user until nobody reads it.
  void finish() override {
    await_device();
    call_.confirm();
  }

 private:
  std::vector<std::byte*> depots_;
  int half_ = 0;
};

/// The library sends from one half of the depot, and receives into the other.
class ChannelRelay final : public DepotRelay {
 public:
  ChannelRelay(Call& call, Device device, KeptChannel& kept) : DepotRelay(call, device), kept_(kept) {}

  bool open(const Choice& choice, std::size_t longest) {
    Note own;
    call_.attempt([&] { own = channel_greeting(choice, device_, kept_); });
    const std::vector<Note> notes = share(call_, own);
    if (!all_are_able(notes)) return false;
    is_new_ = std::ranges::any_of(notes, [](const Note& note) { return note.has_channel == 0; });
    parcel_bytes_ = std::min(largest_parcel(notes), core::whole_units(longest, kAlignment));
    call_.attempt([&] {
      depot_ = std::make_shared<Depot>(device_, offset(2, 0));
      if (is_new_ && call_.rank() == 0) own.key = peers_of(device_).new_channel_key();
    });
    // A rank that is over its budget says so before anything has started that would have to be aborted.
    const backend::PeerKey key = share(call_, own).front().key;
    channel_ = std::move(kept_.channel);
    if (is_new_) {
      channel_.reset();
      await_channel([&] { channel_ = peers_of(device_).join(key, call_.size(), call_.rank()); });
    }
    return true;
  }

  [[nodiscard]] const char* name() const override { return peers_of(device_).channel_name(); }
  [[nodiscard]] std::byte* outbox(int member) const override { return depot_->data() + offset(0, member); }

  std::vector<std::byte*> exchange(Parcels parcels, std::span<const std::size_t> sent,
                                   std::span<const std::size_t> received) override {
    std::vector<std::byte*> arrived;
    std::vector<backend::Channel::Transfer> sends;
    std::vector<backend::Channel::Transfer> receives;
    for (int member = 0; member < call_.size(); ++member) {
      const auto i = static_cast<std::size_t>(member);
      std::byte* parcel = outbox(parcels == Parcels::OneForAll ? 0 : member);
      arrived.push_back(member == call_.rank() ? parcel : depot_->data() + offset(1, member));
      if (member == call_.rank()) continue;
      if (sent[i] > 0) sends.push_back({member, parcel, sent[i]});
      if (received[i] > 0) receives.push_back({member, arrived.back(), received[i]});
    }
    await_channel([&] { channel_->start(sends, receives, depot_); });
    return arrived;
  }

  void finish() override {
    await_device();
    kept_ = {device_, std::move(channel_)};
  }

 private:
  bool poll(Seconds time) {
    for (const Clock::time_point start = Clock::now(); !channel_->is_idle();) {
      const Seconds waited = Clock::now() - start;
      if (waited >= time) return false;
      waited < kSpin ? std::this_thread::yield() : std::this_thread::sleep_for(std::chrono::microseconds(50));
      core::stand_back_from_exit();
    }
    return true;
  }

  // The library would wait for ever for a rank that is gone. Rounds notice that, and know whom to name.
  void await_channel(core::FunctionRef<void()> begin) {
    const Seconds timeout = call_.patience().timeout();
    const Seconds limit = is_new_ ? std::max(timeout, kLeastToConnect) : timeout;
    bool has_begun = false;
    for (const Clock::time_point start = Clock::now();; core::poll_interrupt()) {
      Note own{.is_able = 1};
      std::exception_ptr failure;
      call_.attempt([&] {
        try {
          if (!std::exchange(has_begun, true)) begin();
          own.is_done = poll(std::min(kBetweenRounds, timeout / 4)) ? 1 : 0;
        } catch (const DriverError&) {
          failure = std::current_exception();
          own.is_able = 0;
        }
        if (!failure && own.is_done == 0 && Clock::now() - start > limit) {
          throw GpuError(fmt::format("{} did not finish a transfer in {} s, though every rank is in the call",
                                     name(), limit.count()));
        }
      });
      const std::vector<Note> notes = share(call_, own);
      if (!all_are_able(notes)) fail_unless_a_peer_is_lost(call_, failure);
      if (std::ranges::all_of(notes, [](const Note& note) { return note.is_done != 0; })) return;
    }
  }

  KeptChannel& kept_;
  bool is_new_ = false;
  /// It goes before the depot, whose dropping may wait for a thread that waits for the channel's kernel.
  std::unique_ptr<backend::Channel> channel_;
};

}  // namespace

std::unique_ptr<Relay> open_relay(Call& call, Connections& connections, std::span<const Site> sites,
                                  Device device, std::size_t longest) {
  const Choice choice = choose(sites);
  if (choice.link == Link::Host || call.size() == 1 || longest == 0) return nullptr;
  if (choice.obstacle != nullptr) {
    call.attempt([&] { choice.give_up(device, choice.obstacle); });
    call.confirm();
  }
  std::unique_ptr<Relay> opened;
  if (choice.link == Link::Ipc) {
    auto relay = std::make_unique<IpcRelay>(call, device);
    if (relay->open(choice, connections)) opened = std::move(relay);
  } else {
    auto relay = std::make_unique<ChannelRelay>(call, device, connections.whole_group);
    if (relay->open(choice, longest)) opened = std::move(relay);
  }
  // Thousands of members would leave no room for a parcel in the smallest depot.
  if (opened && opened->parcel_bytes() == 0) opened.reset();
  return opened;
}

}  // namespace phalanx::dist::gpu
