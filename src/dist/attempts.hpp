// Holds a rank's own failure back until it can tell the others.
#pragma once

#include <exception>
#include <new>
#include <string>

#include <phalanx/errors.hpp>

namespace phalanx::dist {

/// Stands in for an error that a language binding is about to raise.
struct Refusal : Error {
  using Error::Error;
};

class Attempts {
 public:
  /// Runs `step` unless an earlier one failed. An exception that is not ours is an interrupt or a
  /// transport's, and goes through.
  template <class Step>
  void attempt(const Step& step) {
    if (failure_) return;
    try {
      step();
    } catch (const Error& error) {
      fail(error);
    } catch (const std::bad_alloc& error) {
      fail(error);
    }
  }

  [[nodiscard]] bool has_failed() const { return failure_ != nullptr; }
  [[nodiscard]] const std::string& reason() const { return reason_; }

  /// Throws what an attempt threw, if one did.
  void throw_own_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void fail(const std::exception& error) {
    failure_ = std::current_exception();
    reason_ = error.what();
  }

  std::exception_ptr failure_;
  std::string reason_;
};

}  // namespace phalanx::dist
