// A rank of tests/python/test_chaos.py: chaos_rank SEED TIMEOUT FOLDER
//
// Makes random calls, checks their results, and shrinks when it must, until some rank has had SIGUSR1. What
// it sees goes to FOLDER/RANK, and what the test waits for also goes to standard output.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <phalanx/creation.hpp>
#include <phalanx/dist.hpp>

namespace {

namespace px = phalanx;
namespace dist = px::dist;
using dist::Group;
using Values = std::vector<std::uint32_t>;

volatile std::sig_atomic_t asked_to_stop = 0;

std::string joined(const std::vector<int>& ranks) {
  std::string text;
  for (const int rank : ranks) text.append(text.empty() ? "" : ",").append(std::to_string(rank));
  return text;
}

/// Each line is one write, so a death loses none and cuts none.
class Log {
 public:
  Log(const std::string& folder, int rank)
      : rank_(std::to_string(rank)), file_(open((folder + "/" + rank_).c_str(), O_WRONLY | O_CREAT, 0600)) {}

  void note(const std::string& line) const { put(file_, line); }
  void announce(const std::string& line) const {
    note(line);
    put(STDOUT_FILENO, rank_ + " " + line);
  }

 private:
  static void put(int file, const std::string& line) {
    if (write(file, (line + "\n").c_str(), line.size() + 1) < 0)
      throw std::runtime_error("cannot write the log");
  }

  std::string rank_;
  int file_;
};

/// One random piece of work. All members draw the same numbers.
class Step {
 public:
  Step(const Log& log, std::uint32_t seed, std::uint32_t epoch, std::uint32_t number)
      : log_(log), name_(std::to_string(epoch) + " " + std::to_string(number)) {
    std::seed_seq sequence{seed, epoch, number};
    random_.seed(sequence);
  }

  int below(int bound) { return static_cast<int>(random_() % bound); }

  void run(const Group& group) {
    constexpr std::array kKinds{&Step::all_reduce, &Step::reduce_scatter, &Step::gather, &Step::all_to_all,
                                &Step::broadcast,  &Step::barrier,        &Step::agree,  &Step::ring,
                                &Step::pair,       &Step::mismatch,       &Step::phase,  &Step::failing_phase,
                                &Step::subgroup};
    constexpr int kNesting = 3;
    salt_ = random_();
    // Sizes that ride with a header, that need one chunk, and that need several.
    length_ = below(std::array{3, 30, 30, 300, 300, 3000, 30'000, 30'000, 300'000}.at(below(9)));
    const int kind = below(static_cast<int>(kKinds.size()) - (++calls_ > 2 ? kNesting : 0));
    (this->*kKinds.at(kind))(group);
  }

  /// Whether any member wants to stop.
  bool vote_to_stop(const Group& group) {
    const dist::Vote vote = group.agree(asked_to_stop == 0);
    std::vector<int> ranks;
    for (const auto& [rank, reason] : vote.failures) ranks.push_back(rank);
    done(group, "stop:" + joined(ranks));
    return !vote;
  }

 private:
  struct Planted : std::runtime_error {
    Planted() : std::runtime_error("planted") {}
  };

  /// Every member that survives must note the same.
  void done(const Group& group, const std::string& what) const {
    log_.note("done " + name_ + "." + std::to_string(calls_) + " " + joined(group.members()) + " " + what);
  }

  void require(bool holds, const std::string& what) const {
    if (!holds) throw std::logic_error("wrong " + what + " in step " + name_);
  }

  /// Appends elements `start` to `start + count` of the input of `rank`.
  void append(Values& values, int rank, int start, int count) const {
    values.resize(values.size() + count);
    std::iota(values.end() - count, values.end(), (salt_ * (rank + 1)) + start);
  }

  [[nodiscard]] Values values_of(int rank, int count) const {
    Values values;
    append(values, rank, 0, count);
    return values;
  }

  [[nodiscard]] px::Array input(const Group& group, int count) const {
    return px::asarray(values_of(group.rank(), count));
  }

  void check(const px::Array& result, const Values& expected, const std::string& what) const {
    require(result.to_vector<std::uint32_t>() == expected, what);
  }

  void check_collective(const Group& group, const px::Array& result, const Values& expected,
                        const std::string& what) const {
    check(result, expected, what);
    done(group, what);
  }

  [[nodiscard]] Values sum(std::uint32_t size, int start, int count) const {
    Values values(count);
    std::uint32_t next = (salt_ * (size * (size + 1) / 2)) + (size * start);
    for (std::uint32_t& value : values) value = std::exchange(next, next + size);
    return values;
  }

  /// A length for each pair of ranks, which is often zero.
  [[nodiscard]] int uneven(int from, int to) const {
    return length_ * static_cast<int>(((salt_ >> (2 * from)) + to) % 4) / 3;
  }

  void all_reduce(const Group& group) {
    check_collective(group, group.all_reduce_sum(input(group, length_)), sum(group.size(), 0, length_),
                     "all_reduce");
  }

  void reduce_scatter(const Group& group) {
    const auto start = [&](int rank) {
      return (rank * (length_ / group.size())) + std::min(rank, length_ % group.size());
    };
    const Values expected =
        sum(group.size(), start(group.rank()), start(group.rank() + 1) - start(group.rank()));
    check_collective(group, group.reduce_scatter_sum(input(group, length_)), expected, "reduce_scatter");
  }

  void gather(const Group& group) {
    const bool even = below(2) == 0;
    const auto length = [&](int rank) { return even ? length_ : uneven(rank, 0); };
    Values expected;
    for (int rank = 0; rank < group.size(); ++rank) append(expected, rank, 0, length(rank));
    const px::Array x = input(group, length(group.rank()));
    check_collective(group, even ? group.all_gather_even(x) : group.all_gather_uneven(x), expected, "gather");
  }

  void all_to_all(const Group& group) {
    const auto start = [&](int from, int to) {
      int count = 0;
      for (int rank = 0; rank < to; ++rank) count += uneven(from, rank);
      return count;
    };
    std::vector<std::int64_t> sent;
    std::vector<std::int64_t> counts;
    Values expected;
    for (int peer = 0; peer < group.size(); ++peer) {
      sent.push_back(uneven(group.rank(), peer));
      counts.push_back(uneven(peer, group.rank()));
      append(expected, peer, start(peer, group.rank()), uneven(peer, group.rank()));
    }
    const dist::Received result =
        group.variable_all_to_all(input(group, start(group.rank(), group.size())), sent);
    require(result.counts == counts, "counts");
    check_collective(group, result.values, expected, "all_to_all");
  }

  void broadcast(const Group& group) {
    const int root = below(group.size());
    const auto x = group.rank() == root ? std::optional(input(group, length_)) : std::nullopt;
    check_collective(group, group.broadcast(x, root), values_of(root, length_), "broadcast");
  }

  void barrier(const Group& group) {
    group.barrier();
    done(group, "barrier");
  }

  void agree(const Group& group) {
    std::map<int, std::string> expected;
    for (int rank = 0; rank < group.size(); ++rank) {
      if (below(3) == 0) expected[rank] = std::to_string(random_());
    }
    const bool ok = !expected.contains(group.rank());
    require(group.agree(ok, ok ? "" : expected.at(group.rank())).failures == expected, "vote");
    done(group, "agree");
  }

  // A call between two members may complete on only some of the group, so these note nothing.

  void ring(const Group& group) {
    if (group.size() == 1) return;
    const int shift = 1 + below(group.size() - 1);
    const int source = (group.rank() + group.size() - shift) % group.size();
    const px::Array x = input(group, uneven(group.rank(), 0));
    check(group.send_receive(x, (group.rank() + shift) % group.size(), source),
          values_of(source, uneven(source, 0)), "ring");
  }

  void pair(const Group& group) {
    if (group.size() == 1) return;
    const int source = below(group.size());
    const int destination = (source + 1 + below(group.size() - 1)) % group.size();
    const int tag = below(3);
    if (group.rank() == source) group.send(input(group, length_), destination, tag);
    if (group.rank() == destination) check(group.receive(source, tag), values_of(source, length_), "message");
  }

  void mismatch(const Group& group) {
    if (group.size() == 1) return;
    try {
      static_cast<void>(
          group.all_reduce_sum(input(group, length_ + (group.rank() == below(group.size()) ? 1 : 0))));
      require(false, "success of a mismatch");
    } catch (const dist::CollectiveMismatch&) {
      done(group, "mismatch");
    }
  }

  void phase(const Group& group) {
    Step inner = *this;
    group.phase("sound", [&] { inner.run(group); });
    done(group, "phase");
  }

  /// The rank that throws gets its own exception whatever becomes of the vote, so this notes nothing.
  void failing_phase(const Group& group) {
    const int culprit = below(group.size());
    const int way_to_wait = below(3);
    try {
      group.phase("failing", [&] {
        if (group.rank() == culprit) throw Planted();
        if (way_to_wait == 0) static_cast<void>(group.all_reduce_sum(input(group, length_)));
        if (way_to_wait == 1) group.send(input(group, length_), culprit);
      });
      require(false, "success of a failing phase");
    } catch (const Planted&) {
      require(group.rank() == culprit, "culprit");
    } catch (const dist::RemoteFailure& error) {
      require(error.phase == "failing" && error.failures.size() == 1 && error.failures.contains(culprit),
              "blame");
    }
  }

  void subgroup(const Group& group) {
    std::vector<int> members(group.size());
    std::iota(members.begin(), members.end(), 0);
    std::ranges::shuffle(members, random_);
    members.resize(1 + below(group.size()));
    Step inner = *this;
    const std::optional<Group> part = group.subgroup(members);
    require(part.has_value() == (std::ranges::count(members, group.rank()) == 1), "membership");
    done(group, "subgroup");
    if (!part) return;
    part->set_timeout(group.timeout());
    inner.run(*part);
  }

  const Log& log_;
  std::string name_;
  std::mt19937 random_;
  int calls_ = 0;
  std::uint32_t salt_ = 0;
  int length_ = 0;
};

/// Returns true if the members voted to stop, and false if they must shrink or chose to.
bool work(const Group& group, const Log& log, std::uint32_t seed, std::uint32_t epoch) try {
  constexpr std::uint32_t kStepsToAVote = 8;
  for (std::uint32_t number = 1;; ++number) {
    Step step(log, seed, epoch, number);
    if (number % kStepsToAVote != 0) {
      step.run(group);
    } else if (step.vote_to_stop(group)) {
      return true;
    } else if (step.below(2) == 0) {
      return false;
    }
  }
} catch (const dist::PeerFailed& error) {
  log.note(std::string("peer_failed ") + error.what());
  return false;
} catch (const dist::Timeout& error) {
  log.note(std::string("timeout ") + error.what());
  return false;
}

Group shrink(const Group& group, const Log& log) {
  while (true) {
    try {
      return group.shrink();
    } catch (const dist::Timeout&) {
      log.announce("minority " + joined(group.members()));
    }
  }
}

int survive(Group group, const Log& log, std::uint32_t seed, std::chrono::duration<double> timeout) try {
  for (std::uint32_t epoch = 0;; ++epoch) {
    group.set_timeout(timeout);
    if (work(group, log, seed, epoch)) {
      log.note("finished " + std::to_string(epoch) + " " + joined(group.members()));
      return 0;
    }
    const int size = group.size();
    group = shrink(group, log);
    log.note("shrunk " + std::to_string(epoch) + " " + joined(group.members()));
    if (group.size() < size) log.announce("left " + joined(group.members()));
  }
} catch (const dist::Evicted&) {
  log.announce("evicted");
  return 3;
} catch (const std::exception& error) {
  log.announce(std::string("error ") + error.what());
  return 1;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  struct sigaction action{};
  action.sa_handler = [](int) { asked_to_stop = 1; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGUSR1, &action, nullptr);

  const Group world = dist::init();
  const Log log(words.at(2), world.rank());
  // The first array starts the device, which may take longer than the timeout.
  static_cast<void>(world.all_reduce_sum(px::asarray({1})));
  log.announce("ready " + std::to_string(getpid()));
  return survive(world, log, std::stoul(words.at(0)), std::chrono::duration<double>(std::stod(words.at(1))));
} catch (const std::exception& error) {
  std::fputs(std::string("chaos_rank: ").append(error.what()).append("\n").c_str(), stderr);
  return 1;
}
