// Fourier transforms.
#pragma once

#include <phalanx/array.hpp>
