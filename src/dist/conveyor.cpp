#include "dist/conveyor.hpp"

#include <algorithm>

namespace phalanx::dist {
namespace {

class HostSender final : public Conveyor {
 public:
  explicit HostSender(const Piece& data) : data_(data) {}

  Step advance(Pipe& pipe) override {
    if (done_ == data_.bytes) return Step::Done;
    const std::span<std::byte> room = pipe.outbox();
    if (room.empty()) return Step::Waiting;
    const std::size_t length = std::min(data_.bytes - done_, room.size() / Piece::kUnit * Piece::kUnit);
    data_.read(done_, room.first(length));
    pipe.push(length);
    done_ += length;
    return Step::Moved;
  }

 private:
  Piece data_;
  std::size_t done_ = 0;
};

class HostReceiver final : public Conveyor {
 public:
  explicit HostReceiver(const Piece& data) : data_(data) {}

  Step advance(Pipe& pipe) override {
    if (done_ == data_.bytes) return Step::Done;
    const auto message = pipe.front();
    if (!message) return Step::Waiting;
    data_.write(done_, *message);
    done_ += message->size();
    pipe.pop();
    return Step::Moved;
  }

 private:
  Piece data_;
  std::size_t done_ = 0;
};

}  // namespace

std::unique_ptr<Conveyor> host_sender(const Piece& data) { return std::make_unique<HostSender>(data); }

std::unique_ptr<Conveyor> host_receiver(const Piece& data) { return std::make_unique<HostReceiver>(data); }

}  // namespace phalanx::dist
