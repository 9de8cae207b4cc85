// Random numbers.
#pragma once

#include <phalanx/array.hpp>
