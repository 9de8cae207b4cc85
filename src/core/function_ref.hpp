// A callback that is only lent for the length of a call.
#pragma once

#include <concepts>
#include <utility>

namespace phalanx::core {

template <class Signature>
class FunctionRef;

/// Unlike `std::function`, it never allocates. The callable must outlive it.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class Callable>
    requires(!std::same_as<Callable, FunctionRef> && std::invocable<const Callable&, Arguments...>)
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* stored, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(stored))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace phalanx::core
