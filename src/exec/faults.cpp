#include "exec/faults.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx::exec {
namespace {

using Slots = std::array<std::int64_t, FaultTable::kSlots>;

IndexCheck& origin(const std::shared_ptr<IndexCheck>& check) { return check->cause ? *check->cause : *check; }

[[noreturn]] void report(IndexCheck& check) {
  check.reported = true;
  throw IndexError(fmt::format("{}: index {} is out of range for an axis of extent {}", check.op,
                               check.bad_index, check.extent));
}

}  // namespace

std::shared_ptr<IndexCheck> notice_of(const std::shared_ptr<IndexCheck>& cause) {
  return std::make_shared<IndexCheck>(
      IndexCheck{.op = cause->op, .extent = cause->extent, .slot = cause->slot, .cause = cause});
}

// A failure that spoils the values must outlast a notice.
void prune(IndexChecks& checks) {
  std::array<bool, 2> has_failed{};
  std::erase_if(checks, [&](const auto& check) {
    if (check->passed()) return true;
    if (origin(check).bad_index == 0 || !std::exchange(has_failed[check->cause ? 1 : 0], true)) return false;
    origin(check).reported = true;
    return true;
  });
}

void inherit(IndexChecks& checks, const IndexChecks& more) {
  for (const auto& check : more) {
    // One known failure is enough, so the list never grows past the table's size.
    const auto covers = [&](const auto& held) { return held == check || held->bad_index != 0; };
    if (!check->passed() && std::ranges::none_of(checks, covers)) checks.push_back(check);
  }
}

backend::Handle FaultTable::reserve(std::size_t count) {
  if (open_.size() + count > kSlots) collect();
  if (table_.get() == nullptr) {
    memory::Buffer table = pool_.allocate(sizeof(Slots));
    const Slots zeros{};
    backend_.upload(table.get(), 0, std::as_bytes(std::span(zeros)));
    table_ = std::move(table);
  }
  return table_.get();
}

std::shared_ptr<IndexCheck> FaultTable::add(const char* op, std::int64_t extent) {
  return open_.emplace_back(std::make_shared<IndexCheck>(IndexCheck{op, extent, next_slot()}));
}

void FaultTable::collect() {
  if (table_.get() == nullptr) return;
  Slots slots{};
  backend_.download(std::as_writable_bytes(std::span(slots)), table_.get(), 0);
  std::erase_if(failed_, [](const auto& check) { return check->reported; });
  for (std::size_t slot = 0; slot < open_.size(); ++slot) {
    open_[slot]->open = false;
    open_[slot]->bad_index = slots[slot];
    if (slots[slot] != 0 && failed_.size() < kSlots) failed_.push_back(open_[slot]);
  }
  open_.clear();
  table_ = {};
}

void FaultTable::verify(IndexChecks& checks) {
  if (std::ranges::any_of(checks, [](const auto& check) { return origin(check).open; })) collect();
  std::erase_if(checks, [](const auto& check) { return check->passed(); });
  for (const auto& check : checks) origin(check).reported = true;
  if (!checks.empty()) report(origin(checks[0]));
}

void FaultTable::verify_all() {
  collect();
  for (const auto& check : std::exchange(failed_, {})) {
    if (!check->reported) report(*check);
  }
}

}  // namespace phalanx::exec
