// What the ranks of collectives.py share, so that every library gets the same data, checks and clock.
//
//   PROGRAM pinned|floating CORE,CORE,... CASE...
//
// A case is all_reduce:BYTES, gather:BYTES, all_to_all:BYTES or wait:MILLISECONDS. Rank 0 prints each,
// followed by the microseconds a call of each batch, or by the CPU microseconds of the wait.
#pragma once

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <numeric>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace collectives {

enum class Operation : std::uint8_t { AllReduce, Gather, AllToAll };

using Counts = std::vector<std::int64_t>;

inline std::int64_t total(const Counts& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
}

/// One rank's part in a collective of float32, in which the ranks give `mean` elements on average.
class Case {
 public:
  Case(Operation operation, std::int64_t mean, int rank, int size)
      : operation_(operation), mean_(mean), rank_(rank), size_(size) {}

  [[nodiscard]] Operation operation() const { return operation_; }

  /// The input is these pieces, one for each peer in an all-to-all.
  [[nodiscard]] Counts sent() const { return sent_by(rank_); }

  /// The result is these pieces, one from each peer unless it is a sum.
  [[nodiscard]] Counts received() const {
    if (operation_ == Operation::AllReduce) return {mean_};
    Counts counts;
    for (int peer = 0; peer < size_; ++peer) counts.push_back(sent_by(peer)[own_piece()]);
    return counts;
  }

  void fill(std::span<float> input) const {
    for (std::size_t i = 0; i < input.size(); ++i) input[i] = value(rank_, static_cast<std::int64_t>(i));
  }

  /// Every `step`th element of the result.
  [[nodiscard]] std::vector<float> expected(std::int64_t step) const {
    std::vector<float> values;
    if (operation_ == Operation::AllReduce) {
      for (std::int64_t i = 0; i < mean_; i += step) {
        values.push_back(0);
        for (int peer = 0; peer < size_; ++peer) values.back() += value(peer, i);
      }
      return values;
    }
    std::int64_t i = 0;
    for (int peer = 0; peer < size_; ++peer) {
      const Counts pieces = sent_by(peer);
      const std::int64_t start = total({pieces.begin(), pieces.begin() + own_piece()});
      for (; i < pieces[own_piece()]; i += step) values.push_back(value(peer, start + i));
      i -= pieces[own_piece()];
    }
    return values;
  }

 private:
  /// Small whole numbers, so that a sum is exact in any order.
  static float value(int rank, std::int64_t i) { return static_cast<float>((i % 1021) + rank + 1); }

  /// From half the mean at place 0 to one and a half times the mean at the last.
  [[nodiscard]] std::int64_t uneven(int place) const {
    return size_ == 1 ? mean_ : (mean_ / 2) + (mean_ * place / (size_ - 1));
  }

  [[nodiscard]] int own_piece() const { return operation_ == Operation::AllToAll ? rank_ : 0; }

  [[nodiscard]] Counts sent_by(int rank) const {
    if (operation_ == Operation::AllReduce) return {mean_};
    if (operation_ == Operation::Gather) return {uneven(rank)};
    Counts counts;
    for (int peer = 0; peer < size_; ++peer)
      counts.push_back((uneven((rank + peer) % size_) + size_ - 1) / size_);
    return counts;
  }

  Operation operation_;
  std::int64_t mean_;
  int rank_;
  int size_;
};

/// Comes before the library starts, as a launcher's binding would.
inline void keep_to([[maybe_unused]] const std::string& list, [[maybe_unused]] bool one_each) {
#ifdef __linux__
  int rank = 0;
  for (const char* name : {"PHALANX_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}) {
    if (const char* text = std::getenv(name)) rank = std::stoi(text);
  }
  std::vector<int> cores;
  std::istringstream words(list);
  for (std::string word; std::getline(words, word, ',');) cores.push_back(std::stoi(word));
  if (one_each) cores = {cores.at(rank)};
  cpu_set_t set{};
  for (const int core : cores) CPU_SET(core, &set);
  if (sched_setaffinity(0, sizeof set, &set) != 0)
    throw std::runtime_error("cannot run on the cores " + list);
#endif
}

/// The microseconds a call of each batch, on its slowest rank.
template <class Library>
std::vector<double> time_calls(const Library& library, const Case& work) {
  constexpr double kBatchMicroseconds = 4000;
  typename Library::Call call(library, work);
  const auto batch = [&](std::int64_t calls) {
    library.barrier();
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t i = 0; i < calls; ++i) call();
    const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    return library.largest(taken.count());
  };

  batch(1);
  std::int64_t calls = 1;
  while (batch(calls) < kBatchMicroseconds) calls *= 2;
  std::vector<double> times(calls == 1 ? 3 : 5);
  for (double& time : times) time = batch(calls) / static_cast<double>(calls);

  const std::int64_t step = total(work.received()) > (1 << 20) ? 61 : 1;
  if (call.result(step) != work.expected(step)) throw std::runtime_error("a result is wrong");
  return times;
}

/// The most CPU microseconds that a rank spends while it waits for rank 0.
template <class Library>
double time_wait(const Library& library, std::chrono::milliseconds delay) {
  library.barrier();
  const std::clock_t start = std::clock();
  if (library.rank() == 0) std::this_thread::sleep_for(delay);
  library.barrier();
  return library.largest(1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

template <class Library>
std::vector<double> measure(const Library& library, const std::string& text) {
  const std::string name = text.substr(0, text.find(':'));
  const std::int64_t amount = std::stoll(text.substr(text.find(':') + 1));
  const auto timed = [&](Operation operation) {
    return time_calls(library, Case(operation, amount / 4, library.rank(), library.size()));
  };
  if (name == "all_reduce") return timed(Operation::AllReduce);
  if (name == "gather") return timed(Operation::Gather);
  if (name == "all_to_all") return timed(Operation::AllToAll);
  if (name == "wait") return {time_wait(library, std::chrono::milliseconds(amount))};
  throw std::runtime_error("there is no case " + name);
}

/// A Library has `rank`, `size`, `barrier` and `largest`, and a class Call that makes a Case's call and gives
/// every nth element of its last result.
template <class Library>
int run(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 3) throw std::runtime_error("benchmarks/collectives.py starts this program");
  keep_to(words[1], words[0] == "pinned");
  const Library library;
  for (const std::string& text : std::span(words).subspan(2)) {
    std::string line = text;
    for (const double time : measure(library, text)) line.append(" ").append(std::to_string(time));
    if (library.rank() == 0) std::puts(line.c_str());
  }
  return 0;
} catch (const std::exception& error) {
  std::fputs(std::string(error.what()).append("\n").c_str(), stderr);
  return 1;
}

}  // namespace collectives
