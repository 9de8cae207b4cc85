// Lets a transport reach the input and the result of one call, whatever their device and layout.
#pragma once

#include <cstddef>
#include <forward_list>
#include <optional>
#include <span>

#include <phalanx/array.hpp>

#include "dist/attempts.hpp"
#include "dist/header.hpp"
#include "dist/piece.hpp"
#include "exec/holds.hpp"

namespace phalanx::dist {

/// The arrays stay in place, and the pieces are valid, while it lives. A piece that fails does so as an
/// attempt. The functions here throw.
class Staging {
 public:
  explicit Staging(Attempts& attempts) : attempts_(attempts) {}

  /// One of these comes first: for the input `x`, which outlives it, and a result on its device, or for a
  /// result alone.
  void use(const Array& x);
  void use(Device device);

  /// Those of the input, if there is one, and this rank's site and room.
  [[nodiscard]] Arguments arguments() const;

  /// Copies out all of a small input.
  void copy_input(std::span<std::byte> out) { holds_.copy_input(*x_, out); }
  /// Evaluates a large one.
  void hold_input();
  [[nodiscard]] const Piece& input() const { return input_; }

  /// It keeps an earlier result that has this shape. Throws ValueError, BudgetExceeded or OutOfMemory.
  void reserve(DType dtype, const Shape& shape);
  [[nodiscard]] const Array& result() const { return result_.value(); }
  [[nodiscard]] const Piece& output() const { return output_; }
  /// A piece for a view of the result that is not dense.
  [[nodiscard]] Piece output_at(const Array& place);

  /// Notes what carried the result, if it was not the host.
  void set_path(const char* path) {
    if (path != nullptr) holds_.set_path(path);
  }

 private:
  class ArrayStage final : public Stage {
   public:
    ArrayStage(Attempts& attempts, const Array& array, bool is_whole_result)
        : attempts_(attempts), array_(array), is_whole_result_(is_whole_result) {}
    void read(std::size_t offset, std::span<std::byte> out) override;
    void write(std::size_t offset, std::span<const std::byte> bytes) override;

   private:
    Attempts& attempts_;
    Array array_;
    bool is_whole_result_;
  };

  void use(exec::Context& context);
  [[nodiscard]] Piece piece_of(const Array& array, std::byte* host, bool is_whole_result);

  Attempts& attempts_;
  const Array* x_ = nullptr;
  bool has_room_ = false;
  std::optional<Site> site_;
  std::optional<Array> result_;
  exec::Holds holds_;
  std::forward_list<ArrayStage> stages_;
  Piece input_;
  Piece output_;
};

}  // namespace phalanx::dist
