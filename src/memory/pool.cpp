#include "memory/pool.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <phalanx/errors.hpp>

#include "backend/traced_work.hpp"
#include "core/exit.hpp"
#include "core/rounding.hpp"
#include "core/text.hpp"
#include "memory/census.hpp"
#include "memory/compaction.hpp"
#include "memory/repacking.hpp"

namespace phalanx::memory {
namespace {

/// No device has as much, and sums of a few such sizes still fit.
constexpr std::size_t kAbsurd = std::size_t{1} << 60U;

std::int64_t as_signed(std::size_t bytes) { return static_cast<std::int64_t>(std::min(bytes, kAbsurd)); }

thread_local Pool::Tally* open_tally = nullptr;

}  // namespace

Pool::Tally::Tally(const Pool& pool) : pool_(pool), outer_(std::exchange(open_tally, this)) {}

Pool::Tally::~Tally() { open_tally = outer_; }

void Pool::tally(std::int64_t freed) const noexcept {
  if (open_tally != nullptr && &open_tally->pool_ == this) open_tally->freed_ += freed;
}

Pool::Pool(Device device, backend::Backend& backend, std::size_t budget)
    : device_(device),
      backend_(backend),
      total_bytes_(backend.memory_info().total_bytes),
      heap_(backend, budget) {}

std::size_t Pool::rounded(std::size_t bytes) {
  return core::whole_units(std::min(bytes, kAbsurd), Heap::kGranule);
}

Buffer Pool::allocate(std::size_t bytes, Placement placement) {
  if (bytes > kAbsurd) refuse(bytes, budget() != 0);
  Buffer buffer;
  if (spare_.empty()) spare_.emplace_back(this);
  others_.splice(others_.begin(), spare_);
  buffer.block_.reset(&others_.front());
  Block& block = *buffer.block_;
  block.entry = others_.begin();
  block.bytes = rounded(std::max<std::size_t>(bytes, 1));
  block.device = place(block.bytes, placement);
  spill_.claim(block.device.memory, block.device.bytes);
  ++allocations_;
  tally(-as_signed(block.device.bytes));
  trace();
  return buffer;
}

Extent Pool::place(std::size_t bytes, Placement placement) {
  if (until_refusal_ > 0 && --until_refusal_ == 0) refuse(bytes, true);
  bool was_full = false;
  for (bool compacted = false;;) {
    const std::optional<Extent> memory = heap_.take(bytes, placement);
    const bool by_budget = !heap_.device_is_full();
    was_full |= !by_budget;
    if (memory) {
      if (was_full) count_recovery();
      return *memory;
    }
    const std::int64_t room = left(by_budget);
    const std::size_t cost = heap_.cost(bytes);
    // Moving blocks for the last few pages would cost more than spilling one, and would soon be due again.
    const bool is_tight = room < as_signed(cost + (capacity() / 8));
    if (!(is_tight && spill(cost, room))) {
      if (!std::exchange(compacted, true) && close_holes(cost, room)) continue;
      if (!spill(cost, room)) refuse(cost, by_budget);
      compacted = false;
    }
  }
}

bool Pool::close_holes(std::size_t bytes, std::int64_t room) {
  const Arena* arena = heap_.arena();
  if (arena != nullptr && room < as_signed(bytes)) return false;
  // Spare pages count towards what an arena is asked for.
  const std::int64_t wanted = arena != nullptr ? as_signed(arena->whole_pages(bytes))
                                               : as_signed(bytes) - as_signed(heap_.releasable());
  return pack(static_cast<std::size_t>(std::max<std::int64_t>(wanted - (room - as_signed(cached())), 0)));
}

void Pool::shrink_to_budget() {
  if (!heap_.ledger().allows(0)) pack(heap_.ledger().reserved() - budget());
}

bool Pool::pack(std::size_t wanted) {
  Arena* arena = heap_.arena();
  if (arena == nullptr && backend_.interop() == nullptr) return false;
  std::vector<Block*> blocks;
  for (std::list<Block>* list : {&loose_, &others_}) {
    for (Block& block : *list) {
      if (!block.is_away() && block.device.paged == (arena != nullptr)) blocks.push_back(&block);
    }
  }
  const auto recount = [&] {
    loose_bytes_ = 0;
    for (auto next = loose_.begin(); next != loose_.end();) {
      const Block& block = *next++;
      loose_bytes_ += block.device.bytes;
      if (!block.is_away()) continue;
      if (arena != nullptr) heap_.forget(block.bytes);
      others_.splice(others_.end(), loose_, block.entry);
    }
  };
  try {
    arena != nullptr ? compact(*arena, backend_, spill_, blocks, wanted)
                     : repack(heap_, backend_, spill_, blocks, wanted);
  } catch (...) {
    recount();
    throw;
  }
  recount();
  heap_.keep_to_budget();
  return true;
}

std::size_t Pool::spillable() const { return std::min(loose_bytes_, spill_.room()); }

bool Pool::spill(std::size_t bytes, std::int64_t room) {
  const std::int64_t lacking = as_signed(bytes) - room;
  if (spill_is_deferred_ || spillable() == 0 || lacking > as_signed(spillable())) return false;
  const std::size_t before = used();
  for (auto next = loose_.begin();
       next != loose_.end() && (used() == before || as_signed(before - used()) < lacking);) {
    Block& block = *next++;
    if (spill_.prepare(block)) send_away(block);
  }
  return used() < before;
}

void Pool::send_away(Block& block) {
  {
    std::optional<backend::TracedWork> traced;
    if (!spill_.has_values(block))
      traced.emplace(backend_, device_, core::trace::Kind::Copy, "spill", block.bytes);
    spill_.evict(block);
  }
  loose_bytes_ -= block.device.bytes;
  others_.splice(others_.end(), loose_, block.entry);
  heap_.give_back(std::exchange(block.device, {}));
  trace();
}

void Pool::refuse(std::size_t bytes, bool by_budget) const {
  if (!by_budget) throw OutOfMemory(device_, bytes, backend_.memory_info().free_bytes);
  Census arrays;
  arrays.count(loose_);
  arrays.count(others_);
  std::vector<std::string> notes;
  if (used() > arrays.bytes())
    notes.push_back(
        fmt::format("Graphs and work in progress hold {}", core::format_size(used() - arrays.bytes())));
  if (spill_.limit() > 0 && loose_bytes_ > spill_.room()) {
    notes.push_back(fmt::format("The spill area of {} on the host is full, with {} in it",
                                core::format_size(spill_.limit()), core::format_size(spill_.spilled())));
  }
  throw BudgetExceeded(device_, bytes, budget(), used(), arrays.largest(),
                       fmt::to_string(fmt::join(notes, ". ")));
}

void Pool::pin(Block& block) noexcept {
  if (block.pins++ > 0 || block.is_away()) return;
  loose_bytes_ -= block.device.bytes;
  others_.splice(others_.end(), loose_, block.entry);
}

void Pool::unpin(Block& block, backend::HostLink::Mark now) noexcept {
  block.last_use = now;
  if (--block.pins > 0 || block.is_away()) return;
  loose_bytes_ += block.device.bytes;
  loose_.splice(loose_.end(), others_, block.entry);
}

void Pool::fetch(Block& block, bool written) {
  if (block.is_away()) {
    const Extent memory = place(block.bytes);
    try {
      if (block.lifted.empty()) {
        const backend::TracedWork traced(backend_, device_, core::trace::Kind::Copy, "restore", block.bytes);
        spill_.restore(block, memory.memory);
      } else {
        spill_.claim(memory.memory, memory.bytes);
        backend_.upload(memory.memory, 0, block.lifted);
        block.lifted = std::vector<std::byte>();
      }
    } catch (...) {
      heap_.give_back(memory);
      throw;
    }
    block.device = memory;
    trace();
  }
  if (written) spill_.discard(block);
}

void Pool::upload(const Buffer& to, std::size_t offset, std::span<const std::byte> from) {
  Pins pins;
  const backend::Handle memory = pins.hold(to, true);
  const backend::TracedWork traced(backend_, device_, core::trace::Kind::Copy, "upload", from.size());
  backend_.upload(memory, offset, from);
}

void Pool::download(std::span<std::byte> to, const Buffer& from, std::size_t offset) {
  const backend::TracedWork traced(backend_, device_, core::trace::Kind::Copy, "download", to.size());
  const Block* block = from.block_.get();
  if (block == nullptr || !block->is_away()) {
    Pins pins;
    return backend_.download(to, pins.hold(from, false), offset);
  }
  const std::span<const std::byte> values = block->lifted.empty() ? spill_.values(*block) : block->lifted;
  std::memcpy(to.data(), values.subspan(offset, to.size()).data(), to.size());
}

void Pool::drop(Block& block) noexcept {
  pin(block);
  spill_.discard(block);
  if (!block.is_away()) heap_.give_back(block.device);
  tally(as_signed(block.device.bytes));
  spare_.clear();
  spare_.splice(spare_.end(), others_, block.entry);
  std::destroy_at(&block);
  std::construct_at(&block, this);
  if (known_pressure_ != Pressure::None) known_pressure_ = std::min(known_pressure_, pressure());
  trace();
}

std::size_t Pool::headroom() const {
  const std::size_t kept = used() - std::min(used(), spillable());
  return capacity() - std::min(capacity(), kept);
}

std::optional<std::size_t> Pool::room_for_a_launch() const {
  if (spill_.limit() == 0 && spill_.spilled() == 0) return std::nullopt;
  const std::size_t room = capacity() - std::min(capacity(), used() - loose_bytes_);
  return room - (room / 32);
}

std::int64_t Pool::limit(bool by_budget) const {
  return as_signed(by_budget ? capacity() : backend_.memory_info().free_bytes + heap_.ledger().reserved());
}

std::int64_t Pool::left(bool by_budget) const { return limit(by_budget) - as_signed(used()); }

void Pool::set_budget(std::size_t bytes) {
  heap_.set_budget(bytes);
  shrink_to_budget();
  known_pressure_ = std::min(known_pressure_, pressure());
  trace();
}

void Pool::set_spill(std::size_t host_bytes) {
  backend::HostLink* link = backend_.host_link();
  if (link == nullptr) throw Unsupported("set_spill", device_, "its arrays are in host memory already");
  spill_.set_limit(*link, std::min(host_bytes, kAbsurd));
}

void Pool::reserve(std::size_t bytes) {
  const bool by_budget = budget() != 0 && as_signed(bytes) > left(true);
  // The system may grant small pieces of memory that it does not have.
  if (bytes > 0 && (by_budget || as_signed(bytes) > left(false))) refuse(bytes, by_budget);
  bytes = rounded(bytes);
  if (budget() != 0 && bytes > 0 && as_signed(bytes) > left(true)) bytes -= Heap::kGranule;
  if (!heap_.reserve(bytes)) refuse(bytes, false);
  trace();
}

void Pool::empty_cache() {
  heap_.empty_cache();
  shrink_to_budget();
  spill_.empty_cache();
  trace();
}

MemoryStats Pool::stats() const {
  const bool can_ask = !core::runs_exit_handlers() || backend_.traits().host_memory;
  const core::MemoryInfo info = can_ask ? backend_.memory_info() : core::MemoryInfo{0, total_bytes_};
  return {.used_bytes = used(),
          .reserved_bytes = heap_.ledger().reserved(),
          .peak_bytes = heap_.ledger().peak(),
          .budget_bytes = budget(),
          .device_free_bytes = info.free_bytes,
          .device_total_bytes = info.total_bytes,
          .allocations = allocations_,
          .oom_recoveries = recoveries_,
          .spilled_bytes = spill_.spilled()};
}

Pressure Pool::pressure() const {
  constexpr std::array<std::size_t, 4> kPercents{70, 90, 95, 100};
  if (budget() == 0 || budget() > kAbsurd / 100) return Pressure::None;
  return static_cast<Pressure>(std::ranges::count_if(
      kPercents, [&](std::size_t percent) { return used() * 100 >= budget() * percent; }));
}

std::optional<Pressure> Pool::take_rise() {
  const Pressure now = pressure();
  return now > std::exchange(known_pressure_, now) ? std::optional(now) : std::nullopt;
}

std::uint64_t Pool::refuse_request(std::uint64_t count) { return std::exchange(until_refusal_, count); }

void Pool::trace() const noexcept {
  if (core::trace::enabled())
    core::trace::count_memory(device_, {used(), heap_.ledger().reserved(), spill_.spilled(), budget()});
}

}  // namespace phalanx::memory
