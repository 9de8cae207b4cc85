// A rank of collectives.py. MPI is given its counts, and buffers that are warm and on huge pages.
#include <mpi.h>
#include <sys/mman.h>

#include <exception>
#include <memory>
#include <new>

#include "harness.hpp"

namespace collectives {
namespace {

/// Pieces that lie one after another.
class Buffer {
 public:
  explicit Buffer(const Counts& pieces) : size(total(pieces)), counts(pieces.begin(), pieces.end()) {
    std::exclusive_scan(counts.begin(), counts.end(), std::back_inserter(offsets), 0);
    constexpr std::size_t kHugePage = 2 << 20;
    const std::size_t bytes = ((size * sizeof(float) / kHugePage) + 1) * kHugePage;
    memory_.reset(std::aligned_alloc(kHugePage, bytes));
    if (!memory_) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    madvise(memory_.get(), bytes, MADV_HUGEPAGE);
#endif
    std::fill_n(data(), size, 0.0F);
  }

  [[nodiscard]] float* data() const { return static_cast<float*>(memory_.get()); }

  std::size_t size;
  std::vector<int> counts;
  std::vector<int> offsets;

 private:
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, std::free};
};

class Mpi {
 public:
  class Call {
   public:
    Call(const Mpi& /*library*/, const Case& work)
        : operation_(work.operation()), in_(work.sent()), out_(work.received()) {
      work.fill({in_.data(), in_.size});
    }

    void operator()() {
      switch (operation_) {
        case Operation::AllReduce:
          MPI_Allreduce(in_.data(), out_.data(), in_.counts[0], MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
          break;
        case Operation::Gather:
          MPI_Allgatherv(in_.data(), in_.counts[0], MPI_FLOAT, out_.data(), out_.counts.data(),
                         out_.offsets.data(), MPI_FLOAT, MPI_COMM_WORLD);
          break;
        case Operation::AllToAll:
          MPI_Alltoallv(in_.data(), in_.counts.data(), in_.offsets.data(), MPI_FLOAT, out_.data(),
                        out_.counts.data(), out_.offsets.data(), MPI_FLOAT, MPI_COMM_WORLD);
          break;
      }
    }

    [[nodiscard]] std::vector<float> result(std::int64_t step) const {
      std::vector<float> values;
      for (std::size_t i = 0; i < out_.size; i += step) values.push_back(out_.data()[i]);
      return values;
    }

   private:
    Operation operation_;
    Buffer in_;
    Buffer out_;
  };

  Mpi() {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  Mpi(const Mpi&) = delete;
  Mpi& operator=(const Mpi&) = delete;
  ~Mpi() {
    // After a failure it would wait for ranks that wait for this one.
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  static void barrier() { MPI_Barrier(MPI_COMM_WORLD); }
  [[nodiscard]] static double largest(double value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return value;
  }

 private:
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace
}  // namespace collectives

int main(int argc, char** argv) { return collectives::run<collectives::Mpi>(argc, argv); }
