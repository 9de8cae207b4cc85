#include "dist/mpi/message.hpp"

#include <algorithm>
#include <bit>
#include <new>

namespace phalanx::dist::mpi {

Message::Message(const Envelope& envelope, std::size_t body_bytes)
    : memory_(::operator new(sizeof(Envelope) + body_bytes), [](void* memory) { ::operator delete(memory); }),
      size_(sizeof(Envelope) + body_bytes) {
  new (memory_.get()) Envelope(envelope);
}

Message::Message(const Envelope& envelope, std::span<const std::byte> body) : Message(envelope, body.size()) {
  std::ranges::copy(body, this->body().data());
}

Message::Message(const Envelope& envelope, const Words& body)
    : Message(envelope, std::as_bytes(std::span(body))) {}

Words Message::words() const {
  Words words(body().size() / sizeof(std::int64_t));
  std::ranges::copy(body(), std::as_writable_bytes(std::span(words)).data());
  return words;
}

Words encode(const Breakdown& breakdown) {
  Words words{static_cast<std::int64_t>(breakdown.cause),
              std::bit_cast<std::int64_t>(breakdown.waited.count())};
  for (const int rank : breakdown.ranks) words.push_back(rank);
  return words;
}

Breakdown decode_breakdown(const Words& words) {
  return {static_cast<Breakdown::Cause>(words[0]), std::vector<int>(words.begin() + 2, words.end()),
          Seconds(std::bit_cast<double>(words[1]))};
}

}  // namespace phalanx::dist::mpi
