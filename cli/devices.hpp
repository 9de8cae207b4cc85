// `phalanx devices`.
#pragma once

namespace phalanx::cli {

/// Prints each accelerator with its devices, or with why it has none.
void print_devices(bool as_json);

}  // namespace phalanx::cli
