// `phalanx bench`.
#pragma once

#include <optional>
#include <string>

namespace phalanx::cli {

struct BenchOptions {
  std::optional<int> ranks;
  std::optional<std::string> device;
  std::optional<std::string> budget;
  bool as_json = false;
};

/// Measures as a rank of the job that started this process, or else starts a job that does. Rank 0 prints.
/// Returns the exit status. Throws what this rank's own work threw, and nothing for another rank's failure.
[[nodiscard]] int bench(const BenchOptions& options);

}  // namespace phalanx::cli
