// What the rest of the extension needs to know of `capture`.
#pragma once

namespace phalanx::python {

/// Whether this thread is inside a function that is being captured.
[[nodiscard]] bool is_capturing();

}  // namespace phalanx::python
