#include "backend/wgpu/connection.hpp"

#include <chrono>
#include <thread>
#include <utility>

#include <phalanx/errors.hpp>

#include "backend/loss.hpp"
#include "core/cancellation.hpp"
#include "core/exit.hpp"
#include "core/per_thread.hpp"

namespace phalanx::backend::wgpu {

namespace {

// wgpu reports an error on the thread whose call failed, before that call returns.
std::optional<std::string>& first_error() {
  struct Report {
    std::optional<std::string> text;
  };
  return core::PerThread<Report>::get().text;
}

}  // namespace

Connection::Connection(Device device, const Adapter& adapter)
    : device(device),
      adapter(adapter),
      driver_(to_string(device.accelerator())),
      generation_(core::fork_generation()) {
  DeviceDescriptor descriptor{.feature_count = adapter.features.size(),
                              .features = adapter.features.data(),
                              .limits = &adapter.limits};
  descriptor.lost.user = this;
  descriptor.lost.function = [](void* const*, std::uint32_t, Text message, void* self, void*) {
    static_cast<Connection*>(self)->note_loss({kUnknownError, "wgpu", std::string(message.view())});
  };
  descriptor.error.function = [](void* const*, std::uint32_t, Text message, void*, void*) {
    if (!first_error()) first_error() = message.view();
  };
  // wgpu-native calls back before it returns.
  DeviceCallback started{.user = this};
  started.function = [](std::uint32_t, void* made, Text message, void* user, void*) {
    static_cast<Connection*>(user)->handle = made;
    if (made == nullptr) first_error() = message.view();
  };
  api().request_device(adapter.handle, &descriptor, started);
  if (handle == nullptr)
    throw DriverError(kUnknownError, "wgpuAdapterRequestDevice", take_error().value_or("no device"));
  queue = api().get_queue(handle);
}

void Connection::check_usable() const {
  refuse_if_gone(driver_, generation_);
  const std::scoped_lock lock(reports_);
  if (loss_) throw DriverError(loss_->code, loss_->call, "the device is lost: " + loss_->cause);
}

std::optional<std::string> Connection::take_error() {
  std::optional<std::string> error = std::exchange(first_error(), std::nullopt);
  check_usable();
  return error;
}

void Connection::check(const char* call) {
  if (const auto error = take_error()) throw DriverError(kValidationError, call, *error);
}

void Connection::note_loss(Failure failure) {
  const std::scoped_lock lock(reports_);
  if (!loss_) loss_ = std::move(failure);
}

void Connection::lose(const char* call, const std::string& cause) {
  note_loss({kUnknownError, call, cause});
  throw DriverError(kUnknownError, call, "the device is lost: " + cause);
}

// A full device shows as an error of any type.
Object Connection::try_buffer(std::uint64_t usage, std::size_t bytes) {
  check_usable();
  const BufferDescriptor descriptor{.usage = usage, .bytes = bytes};
  Object made(api().create_buffer(handle, &descriptor), {api().release_buffer});
  if (take_error()) made.reset();
  return made;
}

Object Connection::buffer(std::uint64_t usage, std::size_t bytes) {
  Object made = try_buffer(usage, bytes);
  if (!made) throw OutOfMemory(device, bytes, 0);
  return made;
}

void Connection::submit(const Object& encoder) {
  if (const auto error = try_submit(encoder)) lose("wgpuQueueSubmit", *error);
}

std::optional<std::string> Connection::try_submit(const Object& encoder) {
  const Object commands(api().finish(encoder.get(), nullptr), {api().release_commands});
  if (auto error = take_error()) return error;
  StatusCallback done{.user = &finished_};
  done.function = [](std::uint32_t, Text, void* finished, void*) {
    ++*static_cast<std::atomic<std::uint64_t>*>(finished);
  };
  const std::scoped_lock lock(progress_);
  void* const list = commands.get();
  api().submit(queue, 1, &list);
  api().when_done(queue, done);
  ++submitted_;
  return std::nullopt;
}

bool Connection::is_done(std::uint64_t submissions) {
  check_usable();
  if (finished_ >= submissions) return true;
  // A software device needs the processor that a caller would spin on.
  if (adapter.info.kind == DeviceKind::Software) std::this_thread::sleep_for(std::chrono::microseconds(10));
  const std::scoped_lock lock(progress_);
  api().poll(handle, 0, nullptr);
  return finished_ >= submissions;
}

void Connection::poll_after(const std::function<void()>& request) {
  const std::scoped_lock lock(progress_);
  request();
  api().poll(handle, 1, nullptr);
}

void Connection::settle_for_exit() noexcept {
  const auto is_idle = [&] {
    const std::unique_lock lock(progress_, std::try_to_lock);
    if (!lock) return false;
    if (finished_ >= submitted_) return true;
    if (const std::scoped_lock reports(reports_); loss_) return true;
    api().poll(handle, 0, nullptr);
    return false;
  };
  // A software driver compiles and runs the work on threads of its own.
  if (adapter.info.kind == DeviceKind::Software) {
    core::await_or_skip_exit_handlers("the work of a software GPU", is_idle);
  } else {
    core::await_for_exit(is_idle);
  }
}

void Connection::wait(std::uint64_t submissions) {
  const auto spin_until = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
  while (std::chrono::steady_clock::now() < spin_until) {
    if (is_done(submissions)) return;
  }
  const core::SignalWatch watch(true);
  while (!is_done(submissions)) {
    watch.check();
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

}  // namespace phalanx::backend::wgpu
