#include "backend/wgpu/batch.hpp"

#include <utility>

#include "core/rounding.hpp"

namespace phalanx::backend::wgpu {
namespace {

constexpr std::size_t kRoomBytes = 256 << 10;
/// No device asks for more.
constexpr std::size_t kUniformAlignment = 256;
constexpr int kMostCommands = 64;
/// So many iterations keep the device busy for longer than a submission takes.
constexpr double kBusyWork = 1 << 22;
/// Drivers reset a device whose submission takes seconds.
constexpr double kMostWork = 1 << 30;
/// One runs and one waits. A GPU idles for some 25 µs between two, so later work does better together.
constexpr std::uint64_t kBacklog = 2;
constexpr std::chrono::microseconds kQuietTime{200};
/// wgpu holds memory for each until it has finished.
constexpr std::uint64_t kMostInFlight = 32;

}  // namespace

Batch::Batch(Connection& connection)
    : connection_(connection),
      parameters_(connection.buffer(kUniformUsage | kTargetUsage, kRoomBytes)),
      reminder_(kQuietTime, [this] { return flush_if_forgotten(); }) {}

std::unique_lock<std::recursive_mutex> Batch::hold() {
  connection_.check_usable();  // In a forked child, the lock may never come free.
  return std::unique_lock(mutex_);
}

Object Batch::new_encoder() const {
  connection_.check_usable();
  return {api().create_encoder(connection_.handle, nullptr), {api().release_encoder}};
}

void Batch::wait_for_room() {
  // A software driver would wait for the earlier submission inside the next, deaf to Ctrl-C.
  const std::uint64_t ahead = connection_.adapter.info.kind == DeviceKind::Software ? 0 : kMostInFlight;
  if (connection_.submitted() > ahead) connection_.wait(connection_.submitted() - ahead);
}

Binding Batch::parameter_slot(std::size_t bytes) const {
  return {parameters_.get(), 0, core::whole_units(bytes, kUniformAlignment)};
}

Binding Batch::pass(std::span<const std::byte> parameters) {
  wait_for_room();
  const std::size_t bytes = parameter_slot(parameters.size()).bytes;
  if (unsent_.size() + bytes > kRoomBytes) flush();
  const std::size_t offset = unsent_.size();
  unsent_.insert(unsent_.end(), parameters.begin(), parameters.end());
  unsent_.resize(offset + bytes);
  return {parameters_.get(), offset, bytes};
}

Object Batch::bind(const Pipeline& pipeline, std::span<const Binding> bindings) {
  connection_.check_usable();
  std::vector<BindGroupEntry> entries;
  entries.reserve(bindings.size());
  for (const Binding& binding : bindings) {
    entries.push_back({.binding = static_cast<std::uint32_t>(entries.size()),
                       .buffer = binding.buffer,
                       .offset = binding.offset,
                       .bytes = binding.bytes});
  }
  const BindGroupDescriptor descriptor{
      .layout = pipeline.layout.get(), .count = entries.size(), .entries = entries.data()};
  return {api().create_group(connection_.handle, &descriptor), {api().release_group}};
}

void Batch::record(const Pipeline& pipeline, const Object& group, std::array<std::uint32_t, 3> groups,
                   std::span<const std::uint32_t> dynamic_offsets) {
  if (!encoder_) encoder_ = new_encoder();
  if (!pass_) pass_ = {api().begin_pass(encoder_.get(), nullptr), {api().release_pass}};
  api().set_pipeline(pass_.get(), pipeline.pipeline.get());
  if (group) api().set_group(pass_.get(), 0, group.get(), dynamic_offsets.size(), dynamic_offsets.data());
  api().dispatch(pass_.get(), groups[0], groups[1], groups[2]);
}

void Batch::start(const Dispatch& dispatch) {
  const auto lock = hold();
  const Binding parameters = pass(std::as_bytes(std::span(dispatch.parameters)));
  record(*dispatch.pipeline, dispatch.group, dispatch.groups,
         std::array{static_cast<std::uint32_t>(parameters.offset)});
  gathered(dispatch.work);
}

void Batch::copy(const Binding& to, const Binding& from) {
  const auto lock = hold();
  wait_for_room();
  if (!encoder_) encoder_ = new_encoder();
  end_pass();
  api().copy(encoder_.get(), from.buffer, from.offset, to.buffer, to.offset, from.bytes);
  gathered(static_cast<double>(from.bytes) / sizeof(float));
}

void Batch::gathered(double work) {
  work_ += work;
  fresh_ = true;
  if (++commands_ >= kMostCommands || work_ >= kMostWork || (work_ >= kBusyWork && !has_backlog())) {
    flush();
  } else if (commands_ == 1) {
    reminder_.arm();
  }
}

bool Batch::has_backlog() {
  const std::uint64_t submitted = connection_.submitted();
  return submitted >= kBacklog && !connection_.is_done(submitted - kBacklog + 1);
}

bool Batch::flush_if_forgotten() noexcept {
  try {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return false;
    if (encoder_ && !std::exchange(fresh_, false) && !has_backlog()) flush();
    return !encoder_;
  } catch (const std::exception&) {
    return true;  // The device is lost, which its next use reports.
  }
}

std::optional<std::string> Batch::try_dispatch(const Pipeline& pipeline, const Object& group,
                                               std::array<std::uint32_t, 3> groups) {
  record(pipeline, group, groups);
  return connection_.try_submit(close());
}

void Batch::end_pass() {
  if (pass_) api().end_pass(pass_.get());
  pass_.reset();
}

// A write to the queue takes effect after the earlier submissions, so one buffer serves them all.
Object Batch::close() {
  end_pass();
  if (!unsent_.empty()) api().write(connection_.queue, parameters_.get(), 0, unsent_.data(), unsent_.size());
  unsent_.clear();
  commands_ = 0;
  work_ = 0;
  return std::move(encoder_);
}

void Batch::flush() {
  const auto lock = hold();
  if (encoder_) connection_.submit(close());
  unsent_.clear();
}

}  // namespace phalanx::backend::wgpu
