// The whole public interface.
#pragma once

#include <phalanx/array.hpp>
#include <phalanx/capture.hpp>
#include <phalanx/constants.hpp>
#include <phalanx/creation.hpp>
#include <phalanx/device.hpp>
#include <phalanx/dist.hpp>
#include <phalanx/dtype.hpp>
#include <phalanx/elementwise.hpp>
#include <phalanx/errors.hpp>
#include <phalanx/eval.hpp>
#include <phalanx/exchange.hpp>
#include <phalanx/fft.hpp>
#include <phalanx/indexing.hpp>
#include <phalanx/inspection.hpp>
#include <phalanx/io.hpp>
#include <phalanx/kernels.hpp>
#include <phalanx/linalg.hpp>
#include <phalanx/manifest.hpp>
#include <phalanx/manipulation.hpp>
#include <phalanx/memory.hpp>
#include <phalanx/ordering.hpp>
#include <phalanx/random.hpp>
#include <phalanx/reductions.hpp>
#include <phalanx/shape.hpp>
#include <phalanx/source_kernel.hpp>
