// Sorting, searching, sets and running totals.
#pragma once

#include <phalanx/array.hpp>
