#include "backend/cuda_hip/launch.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

namespace phalanx::backend::cuda_hip {
namespace {

/// For each processor. A larger launch takes long enough, and gains more from restricted pointers.
constexpr int kEarlyGroups = 2;

class UsersKernel final : public SourceKernel {
 public:
  UsersKernel(const Queue& queue, Entry entry, std::string name,
              std::optional<std::vector<Parameter>> parameters)
      : queue_(queue), entry_(std::move(entry)), name_(std::move(name)), parameters_(std::move(parameters)) {
    const Current current = queue.enter();
    const auto of_device = [&](Attribute which) {
      return static_cast<std::uint64_t>(queue.attribute(which));
    };
    const auto of_kernel = [&](int which) {
      int value = 0;
      queue.call(queue.driver().function_attribute, &value, which, entry_.get());
      return static_cast<std::uint64_t>(value);
    };
    most_groups_ = {of_device(Attribute::GroupsX), of_device(Attribute::GroupsY),
                    of_device(Attribute::GroupsZ)};
    most_threads_ = {of_device(Attribute::ThreadsX), of_device(Attribute::ThreadsY),
                     of_device(Attribute::ThreadsZ)};
    most_in_group_ = of_kernel(kOwnThreads);
    const std::uint64_t declared = of_kernel(kOwnShared);
    const auto spare = [&](Attribute limit) { return std::max(of_device(limit), declared) - declared; };
    allowed_shared_ = spare(Attribute::FixedShared);
    most_shared_ = std::max(allowed_shared_, spare(Attribute::AllShared));
  }

  void launch(const SourceLaunch& launch) override {
    if (parameters_) check_arguments(name_, *parameters_, launch.arguments);
    check_sizes(launch);
    std::vector<core::Bits> values;
    values.reserve(launch.arguments.size());
    std::vector<void*> arguments;
    for (const SourceArgument& given : launch.arguments) {
      values.push_back(given.memory != nullptr ? core::to_bits(address_in(given.memory, given.offset))
                                               : given.bits);
      arguments.push_back(&values.back());
    }
    // A driver that cannot count parameters takes 32 KiB of them at most, and reads one pointer for each.
    static constinit std::array<core::Bits, 4096> zeros{};
    if (!parameters_) arguments.resize(std::max(arguments.size(), sizeof zeros), zeros.data());

    const Driver& driver = queue_.driver();
    const Current current = queue_.enter();
    if (launch.shared_bytes > allowed_shared_) {
      queue_.call(driver.function_set, entry_.get(), kAllowedShared, static_cast<int>(launch.shared_bytes));
      allowed_shared_ = launch.shared_bytes;
    }
    queue_.call(driver.launch, entry_.get(), launch.groups[0], launch.groups[1], launch.groups[2],
                launch.threads[0], launch.threads[1], launch.threads[2],
                static_cast<unsigned>(launch.shared_bytes), queue_.stream(), arguments.data(), nullptr);
  }

 private:
  void check_sizes(const SourceLaunch& launch) const {
    const auto require = [&](std::uint64_t asked, std::uint64_t most, std::string_view what) {
      if (asked <= most) return;
      throw ValueError(
          fmt::format("kernel {}: {} {} are too many; the most here is {}", name_, asked, what, most));
    };
    std::uint64_t in_group = 1;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::uint64_t groups = launch.groups[axis];
      const std::uint64_t threads = launch.threads[axis];
      if (groups == 0 || threads == 0)
        throw ValueError(fmt::format("kernel {}: there must be a group and a thread on each axis", name_));
      require(threads, most_threads_[axis], "threads on one axis of a group");
      require(groups, most_groups_[axis], "groups on one axis");
      require(groups * threads, queue_.driver().vendor().most_on_an_axis, "threads on one axis of a launch");
      in_group *= threads;
    }
    require(in_group, most_in_group_, "threads in a group");
    require(launch.shared_bytes, most_shared_, "further bytes of shared memory");
  }

  const Queue& queue_;
  Entry entry_;
  std::string name_;
  std::optional<std::vector<Parameter>> parameters_;
  std::array<std::uint64_t, 3> most_groups_{};
  std::array<std::uint64_t, 3> most_threads_{};
  std::uint64_t most_in_group_ = 0;
  std::uint64_t most_shared_ = 0;
  std::uint64_t allowed_shared_ = 0;  ///< For more, CUDA wants to be asked first.
};

}  // namespace

bool can_start_early(const Queue& queue) {
  return queue.driver().launch_with && queue.driver().attribute(queue.ordinal(), kMajor) >= 9;
}

GeneratedKernel::GeneratedKernel(const Queue& queue, int group_size, std::unique_ptr<Code> plain,
                                 std::unique_ptr<Code> early)
    : queue_(queue),
      group_size_(static_cast<unsigned>(group_size)),
      most_groups_(queue.driver().vendor().most_on_an_axis / group_size_),
      is_always_early_(!plain),
      most_early_(early ? kEarlyGroups * queue.attribute(Attribute::Processors) : 0),
      plain_{std::move(plain), {}},
      early_{std::move(early), {}} {
  (is_always_early_ ? early_ : plain_).code->begin();
}

void* GeneratedKernel::Form::function() {
  if (code) {
    entry = code->load();
    code.reset();
  }
  return entry.get();
}

void GeneratedKernel::launch(std::int64_t groups, std::span<const Handle> buffers,
                             std::span<const core::Bits> parameters) {
  // The driver only reads these, though its signature does not say so.
  arguments_.clear();
  for (const Handle& buffer : buffers) arguments_.push_back(const_cast<Handle*>(&buffer));
  for (const core::Bits& parameter : parameters) arguments_.push_back(const_cast<core::Bits*>(&parameter));
  // Where one launch can take all the groups, the kernel has no parameter for this, and it is not read.
  unsigned first = 0;
  arguments_.push_back(&first);
  const Current current = queue_.enter();
  if (is_always_early_ || (groups <= most_early_ && queue_.is_diverted())) {
    const LaunchOption option{kMayStartEarly, {1}};
    const LaunchConfig config{
        {static_cast<unsigned>(groups), 1, 1}, {group_size_, 1, 1}, 0, queue_.stream(), &option, 1};
    return queue_.call(queue_.driver().launch_with, &config, early_.function(), arguments_.data(), nullptr);
  }
  while (first < groups) {
    const auto count =
        static_cast<unsigned>(std::min(most_groups_, static_cast<std::uint64_t>(groups - first)));
    queue_.call(queue_.driver().launch, plain_.function(), count, 1U, 1U, group_size_, 1U, 1U, 0U,
                queue_.stream(), arguments_.data(), nullptr);
    first += count;
  }
}

std::unique_ptr<SourceKernel> source_kernel(const Queue& queue, Entry entry, std::string name,
                                            std::optional<std::vector<Parameter>> parameters) {
  return std::make_unique<UsersKernel>(queue, std::move(entry), std::move(name), std::move(parameters));
}

}  // namespace phalanx::backend::cuda_hip
