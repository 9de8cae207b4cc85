// For the test libraries that stand in for a vendor's.
#pragma once

// NOLINTBEGIN(readability-identifier-naming): the names are the vendors'
/// Exports a C function that returns int, with a lambda as its body. The tables of functions give the types
/// of the parameters but no names, so the loader is left to join the two.
#define PHALANX_EXPORT(symbol, parameters, ...)                                \
  extern "C" auto choose_##symbol()->int(*) parameters { return __VA_ARGS__; } \
  extern "C" [[gnu::visibility("default"), gnu::ifunc("choose_" #symbol)]] int symbol parameters;
// NOLINTEND(readability-identifier-naming)
