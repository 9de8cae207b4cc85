#include "kernel/disk_cache.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <random>
#include <span>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <phalanx/errors.hpp>

#include "core/hash.hpp"
#include "core/private_folder.hpp"
#include "core/rounding.hpp"

namespace phalanx::kernel {
namespace {

using core::PrivateFolder;

constexpr std::size_t kDigestLength = 32;
constexpr std::size_t kLargestEntry = std::size_t{64} << 20U;
/// Files are counted in these, as a disk stores them.
constexpr std::size_t kDiskBlock = 4096;
/// This file has a byte for each block that was added since the last sweep. Appending to it needs no lock.
constexpr const char* kTally = "tally";
/// Entries are written in a folder of their own, where those of dead processes are quick to find.
constexpr const char* kUnfinished = "unfinished";
constexpr auto kAbandonedAfter = std::chrono::minutes(10);

std::string digest(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(core::hash128(std::as_bytes(std::span(bytes))), ""));
}

/// Covers the name too, so that an entry under another's name is a miss.
std::string checksum(const std::string& name, std::string_view code) { return digest(name + digest(code)); }

std::size_t blocks_of(std::size_t bytes) { return core::whole_units(bytes, kDiskBlock) / kDiskBlock; }

/// Those with a name that the cache could have given them.
std::vector<PrivateFolder::File> own_files(const PrivateFolder& folder) {
  std::vector<PrivateFolder::File> files = folder.list();
  std::erase_if(files, [](const PrivateFolder::File& file) {
    return file.name.size() != kDigestLength ||
           file.name.find_first_not_of("0123456789abcdef") != file.name.npos;
  });
  return files;
}

/// Keeps the most recently used entries that fit in `blocks`.
void sweep(const PrivateFolder& folder, std::size_t blocks) {
  std::vector<PrivateFolder::File> entries = own_files(folder);
  std::ranges::sort(entries, {}, &PrivateFolder::File::age);
  std::size_t total = 0;
  for (const PrivateFolder::File& entry : entries) {
    total += blocks_of(entry.bytes);
    if (total > blocks) folder.remove(entry.name);
  }
}

/// A sweep leaves three quarters of the limit, and the next is due when a quarter has been added. So it is
/// rare, and no process needs to know the total.
void make_room(const PrivateFolder& folder, std::size_t bytes, std::size_t limit) {
  const std::size_t quarter = limit / kDiskBlock / 4;
  const std::string marks(blocks_of(bytes), '.');
  const std::size_t added = folder.append(kTally, marks);
  // A tally that is new says nothing of what is there.
  if (added > marks.size() && added <= quarter) return;
  // Before the sweep, so that what others add meanwhile is counted, and they do not sweep too.
  if (added > quarter) {
    folder.remove(kTally);
    folder.append(kTally, marks);
  }
  sweep(folder, 3 * quarter);
}

void write_entry(const PrivateFolder& folder, const std::string& name, std::string_view entry) {
  const PrivateFolder unfinished = folder.make_inner(kUnfinished);
  for (const PrivateFolder::File& file : own_files(unfinished)) {
    if (file.age > kAbandonedAfter) unfinished.remove(file.name);
  }
  std::random_device random;
  const std::string draft = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  try {
    unfinished.append(draft, entry);
    unfinished.move(draft, folder, name);
  } catch (const Error&) {
    unfinished.remove(draft);
    throw;
  }
}

/// Once, though each device has a cache of its own on the same folder.
void warn_of(const std::filesystem::path& folder, const Error& error) {
  static std::atomic<std::size_t> last = 0;
  if (const std::size_t hash = hash_value(folder); last.exchange(hash) == hash) return;
  const std::string line = fmt::format(
      "phalanx: warning: kernels are not cached: {} (PHALANX_CACHE_DIR moves the cache)\n", error.what());
  std::fputs(line.c_str(), stderr);
}

}  // namespace

DiskCache::DiskCache(const std::optional<std::filesystem::path>& directory, std::size_t limit)
    : limit_(limit) {
  if (directory) folder_ = *directory / fmt::format("kernels-{}", geteuid());
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  const auto folder = folder_ ? PrivateFolder::find(*folder_) : std::nullopt;
  if (!folder) return std::nullopt;
  const std::string name = digest(key);
  std::optional<std::string> entry = folder->read(name, kLargestEntry);
  if (!entry || entry->size() < kDigestLength ||
      !entry->starts_with(checksum(name, std::string_view(*entry).substr(kDigestLength))))
    return std::nullopt;
  entry->erase(0, kDigestLength);
  return entry;
}

void DiskCache::insert(std::string_view key, std::string_view code) const {
  const std::size_t bytes = kDigestLength + code.size();
  if (!folder_ || bytes > kLargestEntry || blocks_of(bytes) > limit_ / kDiskBlock / 4) return;
  const std::string name = digest(key);
  try {
    const PrivateFolder folder = PrivateFolder::make(*folder_);
    make_room(folder, bytes, limit_);
    write_entry(folder, name, checksum(name, code).append(code));
  } catch (const Error& error) {
    warn_of(*folder_, error);
  }
}

}  // namespace phalanx::kernel
