// A JSON file of events that grows, and is valid after each write, however the process ends.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace phalanx::core {

/// "name.json" becomes "name.NUMBER.json".
[[nodiscard]] std::filesystem::path numbered(std::filesystem::path path, int number);

/// The first failure is a warning on stderr, and later events are dropped. One thread at a time.
class TraceFile {
 public:
  /// Empties the file. If another process is writing it, takes the name that is numbered by this process.
  explicit TraceFile(std::filesystem::path path);
  ~TraceFile();
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;

  /// `event` is a JSON object.
  void add(std::string_view event);
  /// Writes what has been added, and from now on, each event at once.
  void stop_buffering();

 private:
  /// False if another process has the file.
  bool open();
  void flush();
  /// Gives an error number, or 0.
  [[nodiscard]] int write_at(std::size_t offset, std::string_view text) const;
  void fail(int error);

  std::filesystem::path path_;
  int descriptor_ = -1;
  std::size_t length_ = 0;  ///< Of the file, without its closing brackets.
  std::string unwritten_;
  bool buffers_ = true;
  std::chrono::steady_clock::time_point flushed_at_;
};

}  // namespace phalanx::core
