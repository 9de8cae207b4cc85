// The collectives, in steps of a relay.
#include <algorithm>
#include <vector>

#include "backend/interop.hpp"
#include "dist/device_links.hpp"
#include "dist/gpu/conveyors.hpp"
#include "dist/gpu/parcels.hpp"
#include "dist/gpu/relay.hpp"

namespace phalanx::dist {
namespace gpu {
namespace {

using Stretches = std::vector<Stretch>;

/// The stretches of one array, one for each member.
struct Side {
  const Array& array;
  Stretches stretches;
};

std::size_t longest_of(const Stretches& stretches) {
  return std::ranges::max(stretches, {}, &Stretch::bytes).bytes;
}

/// Those of the step that follows `done` bytes.
Stretches parts(const Stretches& stretches, std::size_t done, const Relay& relay) {
  Stretches result;
  for (const Stretch& stretch : stretches) result.push_back(stretch.part(done, relay.parcel_bytes()));
  return result;
}

std::vector<std::size_t> lengths(const Stretches& stretches) {
  std::vector<std::size_t> result;
  for (const Stretch& stretch : stretches) result.push_back(stretch.bytes);
  return result;
}

/// Takes where each member's parcel lies, and where it belongs.
using Deliver = core::FunctionRef<void(std::span<std::byte* const>, const Stretches&)>;

/// Sends each member its stretch of `sent`.
void deal(Call& call, Relay& relay, const Side& sent, const Stretches& received, std::size_t longest,
          const Deliver& deliver) {
  for (std::size_t done = 0; done < longest; done += relay.parcel_bytes()) {
    const Stretches out = parts(sent.stretches, done, relay);
    const Stretches in = parts(received, done, relay);
    call.attempt([&] {
      for (std::size_t m = 0; m < out.size(); ++m)
        pack(sent.array, out[m], relay.outbox(static_cast<int>(m)));
    });
    const auto arrived = relay.exchange(Relay::Parcels::OneForEach, lengths(out), lengths(in));
    call.attempt([&] { deliver(arrived, in); });
  }
}

/// Fills the stretch of each other member's place with what that member has in the same stretch of `own`.
void spread(Call& call, Relay& relay, const std::optional<Array>& own,
            std::span<const std::optional<Array>> places, const Stretches& stretches) {
  const auto rank = static_cast<std::size_t>(call.rank());
  for (std::size_t done = 0, longest = longest_of(stretches); done < longest; done += relay.parcel_bytes()) {
    const Stretches in = parts(stretches, done, relay);
    if (own) call.attempt([&] { pack(*own, in[rank], relay.outbox(0)); });
    const auto arrived =
        relay.exchange(Relay::Parcels::OneForAll, std::vector(in.size(), in[rank].bytes), lengths(in));
    call.attempt([&] {
      for (std::size_t m = 0; m < in.size(); ++m) {
        if (const std::optional<Array>& place = places[m]; place && m != rank)
          unpack(arrived[m], *place, in[m]);
      }
    });
  }
}

/// From each bound to the next.
Stretches between(std::span<const std::size_t> bounds) {
  Stretches stretches;
  for (std::size_t i = 1; i < bounds.size(); ++i)
    stretches.push_back({bounds[i - 1], bounds[i] - bounds[i - 1]});
  return stretches;
}

class Links final : public DeviceLinks {
 public:
  // One member combines each element, so all get the same bits.
  const char* reduce(Call& call, std::span<const Site> sites, Reduction reduction, const Array& x,
                     const Array& result, std::span<const std::size_t> bounds) override {
    const Stretches shares =
        bounds.empty() ? between(even_bounds(x.nbytes(), sites.size(), backend::Interop::kAlignment))
                       : between(bounds);
    const std::size_t longest = longest_of(shares);
    const auto relay = open_relay(call, *connections_, sites, x.device(), longest);
    if (!relay) return nullptr;
    Stretch own = shares[static_cast<std::size_t>(call.rank())];
    if (!bounds.empty()) own.offset = 0;
    deal(call, *relay, {x, shares}, Stretches(sites.size(), own), longest,
         [&](std::span<std::byte* const> terms, const Stretches& in) {
           combine(reduction, terms, result, in.front());
         });
    if (bounds.empty())
      spread(call, *relay, result, std::vector<std::optional<Array>>(sites.size(), result), shares);
    relay->finish();
    return relay->name();
  }

  const char* gather(Call& call, std::span<const Site> sites, const std::optional<Array>& own,
                     std::span<const std::optional<Array>> places) override {
    Stretches stretches;
    std::optional<Device> device;
    for (const std::optional<Array>& place : places) {
      stretches.push_back({0, place ? place->nbytes() : 0});
      if (place) device = place->device();
    }
    if (!device) return nullptr;
    const auto relay = open_relay(call, *connections_, sites, *device, longest_of(stretches));
    if (!relay) return nullptr;
    const std::optional<Array>& place = places[static_cast<std::size_t>(call.rank())];
    if (own && place) call.attempt([&] { place->assign(*own); });
    spread(call, *relay, own, places, stretches);
    relay->finish();
    return relay->name();
  }

  const char* all_to_all(Call& call, std::span<const Site> sites, const Array& x, const Array& result,
                         std::span<const std::size_t> bytes) override {
    const std::size_t longest = std::ranges::max(bytes);
    const auto relay = open_relay(call, *connections_, sites, x.device(), longest);
    if (!relay) return nullptr;
    const auto append = [](Stretches& to, std::size_t length) {
      to.push_back({to.empty() ? 0 : to.back().offset + to.back().bytes, length});
    };
    const auto rank = static_cast<std::size_t>(call.rank());
    Stretches sent;
    Stretches received;
    for (std::size_t m = 0; m < sites.size(); ++m) {
      append(sent, bytes[(rank * sites.size()) + m]);
      append(received, bytes[(m * sites.size()) + rank]);
    }
    deal(call, *relay, {x, sent}, received, longest,
         [&](std::span<std::byte* const> arrived, const Stretches& in) {
           for (std::size_t m = 0; m < in.size(); ++m) unpack(arrived[m], result, in[m]);
         });
    relay->finish();
    return relay->name();
  }

  std::unique_ptr<Conveyor> sender(const End& from, const End& to, const Array& x,
                                   const Piece& staged) override {
    return device_conveyor(connections_, Role::Sender, from, to, x, staged);
  }

  std::unique_ptr<Conveyor> receiver(const End& from, const End& to, const Array& result,
                                     const Piece& staged) override {
    return device_conveyor(connections_, Role::Receiver, from, to, result, staged);
  }

 private:
  std::shared_ptr<Connections> connections_ = std::make_shared<Connections>();
};

}  // namespace
}  // namespace gpu

std::unique_ptr<DeviceLinks> make_device_links() { return std::make_unique<gpu::Links>(); }

}  // namespace phalanx::dist
