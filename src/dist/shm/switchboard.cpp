#include "dist/shm/switchboard.hpp"

#include <utility>

namespace phalanx::dist::shm {
namespace {

enum Status : std::uint8_t { None, Open, Taken, Void };

constexpr unsigned kStatusBits = 2;
constexpr unsigned kCallShift = 2 * kStatusBits;

std::uint64_t at_side(std::uint64_t status, int side) { return status << (kStatusBits * side); }
Status status_of(std::uint64_t state, int side) { return Status((state >> (kStatusBits * side)) & Void); }

/// Changes a half of the call in `state` if it is still open.
bool settle(Desk& desk, std::uint64_t state, int side, Status status) {
  for (const std::uint64_t call = state >> kCallShift;
       state >> kCallShift == call && status_of(state, side) == Open;) {
    if (desk.state.compare_exchange_weak(state, state ^ at_side(Open ^ status, side))) return true;
  }
  return false;
}

std::uint64_t packed(std::optional<Half> half) {
  return half ? (static_cast<std::uint64_t>(half->peer + 1) << 32U) | static_cast<std::uint32_t>(half->tag)
              : 0;
}

std::optional<Half> unpacked(std::uint64_t word) {
  if (word == 0) return std::nullopt;
  return Half{static_cast<int>(word >> 32U) - 1, static_cast<int>(static_cast<std::uint32_t>(word))};
}

void store(Halves& halves, std::uint64_t send, std::uint64_t receive) {
  halves[0].store(send, std::memory_order_release);
  halves[1].store(receive, std::memory_order_release);
}

}  // namespace

std::span<std::byte> Switchboard::End::outbox() {
  if (!board_.try_show() || outgoing == nullptr) return {};
  Cell& cell = (*outgoing)[pushed % outgoing->size()];
  return cell.filled == 0 ? cell.bytes : std::span<std::byte>();
}

void Switchboard::End::push(std::size_t bytes) {
  (*outgoing)[pushed++ % outgoing->size()].filled = bytes + 1;
  board_.circle_[half.value().peer].bell.ring();
}

std::optional<std::span<const std::byte>> Switchboard::End::front() {
  if (!board_.try_show()) return std::nullopt;
  if (incoming == nullptr) board_.try_take();
  if (incoming != nullptr) {
    const Cell& cell = (*incoming)[popped % incoming->size()];
    if (const std::uint64_t filled = cell.filled) return std::span(cell.bytes).first(filled - 1);
  }
  board_.throw_if_void(side_);
  return std::nullopt;
}

void Switchboard::End::pop() {
  (*incoming)[popped++ % incoming->size()].filled = 0;
  board_.circle_[half.value().peer].bell.ring();
}

Transport::Pipes Switchboard::connect(std::optional<Half> send, std::optional<Half> receive) {
  has_leftovers_ |= status_of(desk().state, kSend) == Void;
  ends_[kSend].half = send;
  ends_[kReceive].half = receive;
  for (End& end : ends_) {
    end.outgoing = end.incoming = nullptr;
    end.pushed = end.popped = 0;
  }
  is_shown_ = false;
  return {send ? &ends_[kSend] : nullptr, receive ? &ends_[kReceive] : nullptr};
}

bool Switchboard::try_show() {
  if (is_shown_) return true;
  if (straggler_ && circle_[*straggler_].epoch != circle_.epoch()) return false;
  straggler_.reset();
  if (std::exchange(has_leftovers_, false)) {
    for (Ring* ring : {&desk().down, &desk().up}) {
      for (Cell& cell : *ring) cell.filled = 0;
    }
  }
  ends_[kSend].outgoing = &desk().down;
  ends_[kSend].incoming = &desk().up;
  desk().epoch.store(circle_.epoch(), std::memory_order_release);
  store(desk().halves, packed(ends_[kSend].half), packed(ends_[kReceive].half));
  std::uint64_t state = ++calls_ << kCallShift;
  for (const int side : {kSend, kReceive}) state |= at_side(ends_[side].half ? Open : None, side);
  desk().state = state;
  return is_shown_ = true;
}

// A desk's fields change only while no half is open, so a swap that succeeds has read those of its call.
void Switchboard::try_take() {
  End& end = ends_[kReceive];
  const Half half = end.half.value();
  Desk& theirs = circle_[half.peer].desk;
  const std::uint64_t state = theirs.state;
  if (status_of(state, kSend) != Open || theirs.epoch != circle_.epoch() ||
      theirs.halves[kSend] != packed(Half{circle_.rank(), half.tag}))
    return;
  // The sender's previous call may have made this one void.
  if (status_of(desk().state, kReceive) != Open || !settle(theirs, state, kSend, Taken)) return;
  settle(desk(), desk().state, kReceive, Taken);
  end.outgoing = &theirs.up;
  end.incoming = &theirs.down;
}

void Switchboard::throw_if_void(int side) const {
  if (status_of(desk().state, side) != Void) return;
  Standoff standoff;
  standoff.send = unpacked(desk().standoffs.at(side)[kSend]);
  standoff.receive = unpacked(desk().standoffs.at(side)[kReceive]);
  throw Standoff(standoff);
}

// A call ends only when both its halves have. So two calls are stuck for good if each has an open half
// towards the other that the other cannot serve.
void Switchboard::look_for_standoff(int side) {
  const std::uint64_t own = desk().state;
  if (status_of(own, side) != Open) return;
  const Half half = ends_.at(side).half.value();
  if (circle_.is_in_next_round(half.peer)) {
    store(desk().standoffs.at(side), 0, 0);
    settle(desk(), own, side, Void);
    return;
  }

  Desk& theirs = circle_[half.peer].desk;
  const std::uint64_t state = theirs.state;
  const std::array<std::uint64_t, 2> halves{theirs.halves[kSend], theirs.halves[kReceive]};
  if (theirs.epoch != circle_.epoch() || theirs.state != state) return;
  // Of a pair that has been matched, at most one half is still open, and only for a moment. That is the
  // receive, which this member has closed by now if it is its own.
  const std::uint64_t now = desk().state;
  const auto pairs_up = [&](int own_side) {
    const std::optional<Half>& mine = ends_.at(own_side).half;
    if (!mine || mine->peer != half.peer || status_of(state, 1 - own_side) != Open ||
        halves.at(1 - own_side) != packed(Half{circle_.rank(), mine->tag}))
      return false;
    return status_of(now, own_side) == Open ||
           (own_side == kSend && ends_[kSend].popped == 0 && status_of(now, kSend) == Taken);
  };
  const auto is_stuck_here = [&](int which) {
    return status_of(now, which) == Open && ends_.at(which).half.value().peer == half.peer &&
           !pairs_up(which);
  };
  const auto is_stuck_there = [&](int which) {
    const std::optional<Half> its = unpacked(halves.at(which));
    return status_of(state, which) == Open && its && its->peer == circle_.rank() && !pairs_up(1 - which);
  };
  if (!is_stuck_here(side) || (!is_stuck_there(kSend) && !is_stuck_there(kReceive))) return;

  // Its own halves go first, so that the peer's next call cannot take them.
  for (const int which : {kSend, kReceive}) {
    if (!is_stuck_here(which)) continue;
    store(desk().standoffs.at(which), halves[kSend], halves[kReceive]);
    if (!settle(desk(), now, which, Void) && status_of(desk().state, which) != Void) return;
  }
  for (const int which : {kSend, kReceive}) {
    if (!is_stuck_there(which)) continue;
    store(theirs.standoffs.at(which), packed(ends_[kSend].half), packed(ends_[kReceive].half));
    settle(theirs, state, which, Void);
  }
  circle_[half.peer].bell.ring();
}

void Switchboard::wait(core::FunctionRef<bool()> ready, std::span<const int> awaited, bool polls,
                       const Patience& patience) {
  try {
    if (ready()) return;
    Ranks ranks;
    for (const int member : awaited) ranks[member] = true;
    if (straggler_) ranks[*straggler_] = true;
    const auto inspect = [&] {
      if (!is_shown_) return;
      for (const int side : {kSend, kReceive}) look_for_standoff(side);
    };
    circle_.wait_for(ranks, polls, ready, inspect, patience);
  } catch (...) {
    abandon();
    throw;
  }
}

void Switchboard::abandon() noexcept {
  if (is_shown_) {
    for (const int side : {kSend, kReceive}) settle(desk(), desk().state, side, Void);
    if (const std::optional<Half>& send = ends_[kSend].half) {
      has_leftovers_ = true;
      if (status_of(desk().state, kSend) == Taken) straggler_ = send->peer;
    }
  }
  hang_up();
}

}  // namespace phalanx::dist::shm
