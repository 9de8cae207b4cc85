#include "dist/leg.hpp"

#include <algorithm>

namespace phalanx::dist {
namespace {

/// A message starts with its kind, in as many bytes as keep the rest aligned.
constexpr std::size_t kKindBytes = Piece::kUnit;

}  // namespace

Leg::Leg(detail::Communicator& group, Attempts& attempts, Half half, const Array* x)
    : group_(group), attempts_(attempts), half_(half), is_sender_(true), x_(x), stage_(Stage::Greet) {
  attempts_.attempt([&] {
    staging_.use(*x);
    if (x->nbytes() > group_.transport().eager_bytes()) staging_.hold_input();
  });
}

Leg::Leg(detail::Communicator& group, Attempts& attempts, Half half, std::optional<Device> device)
    : group_(group), attempts_(attempts), half_(half), is_sender_(false), stage_(Stage::Listen) {
  attempts_.attempt([&] { staging_.use(device ? *device : default_device()); });
}

std::span<std::byte> Leg::outbox() {
  const std::span<std::byte> room = pipe_->outbox();
  return room.empty() ? room : room.subspan(kKindBytes);
}

void Leg::push(Kind kind, std::size_t bytes) {
  pipe_->outbox()[0] = static_cast<std::byte>(kind);
  pipe_->push(kKindBytes + bytes);
}

std::optional<std::span<const std::byte>> Leg::front(Kind kind) {
  const auto message = pipe_->front();
  if (!message || (*message)[0] != static_cast<std::byte>(kind)) return std::nullopt;
  return message->subspan(kKindBytes);
}

Leg::Stage Leg::closing_stage() const {
  if (is_sender_) return Stage::End;
  return has_failed() ? Stage::Stop : Stage::Drain;
}

Leg::Stage Leg::say(Kind kind, const Arguments& arguments, Stage next) {
  const std::span<std::byte> room = outbox();
  if (room.empty()) return stage_;
  Header header{.arguments = arguments};
  std::size_t payload_bytes = 0;
  if (kind == Kind::End && arguments.dtype) {
    payload_bytes = arguments.bytes();
    attempts_.attempt([&] { staging_.copy_input(room.subspan(header_bytes(arguments), payload_bytes)); });
  }
  if (kind == Kind::End && has_failed()) {
    header = {.failed = true};
    const auto text = text_payload((attempts_.has_failed() ? attempts_ : link_).reason());
    payload_bytes = text.size();
    std::ranges::copy(text, room.subspan(header_bytes({})).begin());
  }
  encode(header, room);
  push(kind, header_bytes(header.arguments) + payload_bytes);
  return next;
}

Leg::Stage Leg::greet() {
  if (attempts_.has_failed()) return closing_stage();
  const Arguments arguments = staging_.arguments();
  if (!is_sender_) return say(Kind::Greeting, arguments, Stage::Convey);
  if (arguments.bytes() <= group_.transport().eager_bytes()) return say(Kind::End, arguments, Stage::Drain);
  return say(Kind::Greeting, arguments, Stage::Listen);
}

Leg::Stage Leg::listen() {
  if (!pipe_->front()) return stage_;
  const auto greeting = front(Kind::Greeting);
  if (!greeting) return is_sender_ ? Stage::End : Stage::Drain;
  const Arguments theirs = decode(*greeting).header.arguments;
  attempts_.attempt([&] {
    if (!is_sender_) staging_.reserve(theirs.dtype.value(), theirs.own_shape());
    start_conveyor(theirs.site);
  });
  pipe_->pop();
  return is_sender_ ? Stage::Convey : Stage::Greet;
}

void Leg::start_conveyor(const Site* theirs) {
  const Site* own = staging_.arguments().site;
  if (own == nullptr || theirs == nullptr) {
    conveyor_ = is_sender_ ? host_sender(staging_.input()) : host_receiver(staging_.output());
    return;
  }
  const DeviceLinks::End here{group_.rank(), *own};
  const DeviceLinks::End there{half_.peer, *theirs};
  conveyor_ = is_sender_ ? group_.links().sender(here, there, *x_, staging_.input())
                         : group_.links().receiver(there, here, staging_.result(), staging_.output());
}

Leg::Step Leg::convey() {
  const auto last = front(is_sender_ ? Kind::Stop : Kind::End);
  Step step = Step::Done;
  try {
    if (!last || (!is_sender_ && !decode(*last).header.failed))
      attempts_.attempt([&] { step = conveyor_->advance(*this); });
  } catch (const LinkFailure& failure) {
    link_.attempt([&] { failure.rethrow_nested(); });
  }
  if (step != Step::Done) return step;
  if (!has_failed()) staging_.set_path(conveyor_->path());
  stage_ = closing_stage();
  return Step::Moved;
}

std::optional<std::span<const std::byte>> Leg::find_last_word() {
  for (; pipe_->front(); pipe_->pop()) {
    if (const auto last = front(Kind::End)) {
      attempts_.attempt([&] { link_.throw_own_failure(); });
      return last;
    }
  }
  return std::nullopt;
}

// A leg whose link has failed was matched, so it meets no Standoff.
void Leg::stand_by() {
  if (stage_ == Stage::Drain && link_.has_failed()) find_last_word();
}

Leg::Stage Leg::drain() {
  const auto last = find_last_word();
  if (!last) return stage_;
  // Any sooner, dropping it could break the link under the peer, or let the other leg start in vain.
  conveyor_.reset();
  const Message message = decode(*last);
  const Arguments& sent = message.header.arguments;
  if (message.header.failed) remote_failure_ = payload_text(message.payload);
  if (sent.dtype) {
    attempts_.attempt([&] {
      staging_.reserve(*sent.dtype, sent.own_shape());
      staging_.output().write(0, message.payload);
    });
  }
  pipe_->pop();
  return is_sender_ ? Stage::Done : Stage::End;
}

Leg::Step Leg::advance() {
  const Stage before = stage_;
  try {
    switch (stage_) {
      case Stage::Greet: stage_ = greet(); break;
      case Stage::Listen: stage_ = listen(); break;
      case Stage::Convey: return convey();
      case Stage::Stop: stage_ = say(Kind::Stop, {}, Stage::Drain); break;
      case Stage::Drain: stage_ = drain(); break;
      case Stage::End: stage_ = say(Kind::End, {}, is_sender_ ? Stage::Drain : Stage::Done); break;
      case Stage::Done: return Step::Done;
    }
  } catch (const Standoff& standoff) {
    standoff_ = standoff;
    stage_ = Stage::Done;
  }
  return stage_ != before ? Step::Moved : Step::Waiting;
}

}  // namespace phalanx::dist
