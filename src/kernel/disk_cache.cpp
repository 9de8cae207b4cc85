#include "kernel/disk_cache.hpp"

#include <sys/stat.h>

#include <cstdio>
#include <span>

#include <fmt/format.h>
#include <phalanx/errors.hpp>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/file.hpp"

namespace phalanx::kernel {
namespace {

constexpr std::size_t kDigestLength = 32;
constexpr std::int64_t kLargestEntry = 64 << 20;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

/// Covers the name too, so that an entry under another's name is a miss.
std::string checksum(const std::string& name, std::string_view code) {
  return digest(name + std::string(code));
}

}  // namespace

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (!directory_) return std::nullopt;
  const std::string name = digest(key);
  std::string entry;
  try {
    const core::InputFile file(*directory_ / name);
    if (file.size() < static_cast<std::int64_t>(kDigestLength) || file.size() > kLargestEntry)
      return std::nullopt;
    entry.resize(static_cast<std::size_t>(file.size()));
    file.read(0, std::as_writable_bytes(std::span(entry)));
  } catch (const FormatError&) {
    return std::nullopt;
  }
  std::string code = entry.substr(kDigestLength);
  if (!entry.starts_with(checksum(name, code))) return std::nullopt;
  return code;
}

void DiskCache::insert(std::string_view key, std::string_view code) {
  if (!directory_) return;
  std::error_code ignored;  // Whatever goes wrong here shows when the file is made.
  std::filesystem::create_directories(directory_->parent_path(), ignored);
  mkdir(directory_->c_str(), 0700);
  const std::string name = digest(key);
  const std::string entry = checksum(name, code).append(code);
  try {
    core::OutputFile file(*directory_ / name, 0600);
    file.write(std::as_bytes(std::span(entry)));
    file.commit();
  } catch (const IoError& error) {
    if (warned_.exchange(true)) return;
    const std::string line = fmt::format(
        "phalanx: warning: kernels are not cached: {} (PHALANX_CACHE_DIR moves the cache)\n", error.what());
    std::fputs(line.c_str(), stderr);
  }
}

}  // namespace phalanx::kernel
