// Memory that is shared with other code.
#pragma once

#include <phalanx/array.hpp>
