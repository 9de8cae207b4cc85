#include "build_mpi.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <system_error>

#include <fmt/format.h>
#include <phalanx/errors.hpp>

#include "core/file.hpp"
#include "core/library.hpp"
#include "core/program_file.hpp"
#include "dist/mpi/plugin_file.hpp"
#include "mpi_source.hpp"
#include "spawn.hpp"
#include "verdict.hpp"

namespace phalanx::cli {
namespace {

namespace fs = std::filesystem;
namespace mpi = dist::mpi;

fs::path default_plugin_folder() {
  fs::path beside = core::program_file().parent_path();
  if (beside.filename() == mpi::kWheelFolder && access(beside.c_str(), W_OK) == 0) return beside;
  if (const auto own = mpi::user_plugin_folder()) return *own;
  throw Error("build-mpi: HOME is not set, so name the plug-in's file with --output");
}

fs::path plugin_target(const std::optional<std::string>& output) {
  if (output && output->empty()) throw ValueError("build-mpi: --output is empty");
  fs::path file = fs::absolute(output ? fs::path(*output) : default_plugin_folder() / mpi::kPluginFile);
  std::error_code ignored;
  if (!file.has_filename() || fs::is_directory(file, ignored)) file /= mpi::kPluginFile;
  if (fs::exists(file, ignored) && !fs::is_regular_file(file, ignored))
    throw ValueError(fmt::format("build-mpi: {} is not a regular file", file.string()));
  return file;
}

/// A new folder in `parent`, which is removed with all that it holds.
class WorkFolder {
 public:
  explicit WorkFolder(const fs::path& parent) {
    std::error_code error;
    fs::create_directories(parent, error);
    std::string name = parent / "build-mpi.XXXXXX";
    if (!error && mkdtemp(name.data()) == nullptr) error.assign(errno, std::generic_category());
    if (error) {
      throw Error(fmt::format("build-mpi: cannot write in {}: {}; --output can name another place",
                              parent.string(), error.message()));
    }
    path_ = name;
  }
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// Returns the file to compile.
fs::path write_plugin_source(const fs::path& folder) {
  for (const SourceFile& source : kMpiSource) {
    const fs::path path = folder / source.path;
    fs::create_directories(path.parent_path());
    core::OutputFile file(path);
    file.write(std::as_bytes(std::span(source.text)));
    file.commit();
  }
  return folder / kMpiSource.front().path;
}

/// Returns the signal that has asked this process to end meanwhile, if any. Throws Error if it fails.
std::optional<int> run_compiler(const std::vector<std::string>& command, const Signals& signals) {
  Guardian guardian;
  pid_t compiler = 0;
  try {
    compiler = spawn({.command = command}, signals, guardian);
  } catch (const CannotExecute& error) {
    throw CannotExecute(
        error.code(), fmt::format("build-mpi: install your MPI's C++ compiler (on Debian, libopenmpi-dev or "
                                  "libmpich-dev), or name it with --compiler; cannot run '{}'",
                                  command.front()));
  }
  while (true) {
    const int signal = signals.wait({}).value().number;
    if (signal == SIGTSTP) guardian.suspend();
    if (signal != SIGCHLD && signal != SIGTSTP) return signal;
    const auto end = peek_end(compiler);
    if (!end) continue;
    if (end->exited && end->code == 0) return std::nullopt;
    throw Error(fmt::format("build-mpi: {} {}", command.front(), describe(*end)));
  }
}

const PhalanxMpiPlugin& open_new_plugin(const fs::path& file) {
  try {
    return mpi::open_plugin(file);
  } catch (const core::LibraryError& error) {
    throw Error(
        fmt::format("build-mpi: the new plug-in does not load: {}. If the MPI's libraries are outside the "
                    "system's path, add: -- -Wl,-rpath,FOLDER",
                    error.what()));
  }
}

bool is_found_by_itself(const PhalanxMpiPlugin& plugin) {
  try {
    return &mpi::find_plugin() == &plugin;
  } catch (const core::LibraryError&) {
    return false;
  }
}

}  // namespace

int build_mpi(const BuildMpiOptions& options) {
  const fs::path target = plugin_target(options.output);
  const Signals signals;
  // On the target's file system, so that a rename can replace a plug-in that a running job has loaded.
  const WorkFolder work(target.parent_path());
  const fs::path built = work.path() / mpi::kPluginFile;

  std::vector<std::string> command{options.compiler,
                                   "-std=c++11",
                                   "-O2",
                                   "-shared",
                                   "-fPIC",
                                   write_plugin_source(work.path()),
                                   "-o",
                                   built};
  command.insert(command.end(), options.flags.begin(), options.flags.end());
  if (const auto signal = run_compiler(command, signals)) return signal_status(*signal);

  const PhalanxMpiPlugin& plugin = open_new_plugin(built);
  fs::rename(built, target);
  fmt::print("Built {} for {}\n", target.string(), plugin.library());
  if (!is_found_by_itself(plugin)) fmt::print("To use it, set {} to that path\n", mpi::kPluginVariable);
  return EXIT_SUCCESS;
}

}  // namespace phalanx::cli
