#include "kernel/disk_cache.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <functional>
#include <vector>

#include <gmock/gmock.h>

namespace phalanx::kernel {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

class DiskCacheTest : public ::testing::Test {
 protected:
  static constexpr std::size_t kBlock = 4096;
  static constexpr std::size_t kLimit = 64 * kBlock;
  static constexpr uid_t kNobody = 65534;

  void SetUp() override { fs::create_directory(top); }
  void TearDown() override { fs::remove_all(top); }

  /// Code that fills so many blocks, and differs for each number.
  static std::string code_of(int number, std::size_t blocks = 1) {
    return std::to_string(number).append(blocks * kBlock - 100, static_cast<char>(number));
  }
  void insert_numbers(int first, int end) const {
    for (int i = first; i < end; ++i) cache.insert(std::to_string(i), code_of(i));
  }
  [[nodiscard]] std::vector<fs::path> entries() const {
    std::vector<fs::path> found;
    for (const fs::path& path : fs::directory_iterator(folder)) {
      if (path.filename().native().size() == 32) found.push_back(path);
    }
    return found;
  }
  [[nodiscard]] std::size_t blocks_taken() const {
    std::size_t total = 0;
    for (const fs::path& path : entries()) total += (fs::file_size(path) + kBlock - 1) / kBlock;
    return total;
  }
  static void make_older(const fs::path& path, std::chrono::minutes by) {
    fs::last_write_time(path, fs::last_write_time(path) - by);
  }
  void let_an_hour_pass() const {
    for (const fs::path& path : entries()) make_older(path, 1h);
  }

  /// Runs `work` in a new process, whose status is 0 if it returns true.
  static pid_t start(const std::function<bool()>& work) {
    const pid_t child = fork();
    if (child == 0) _exit(work() ? 0 : 1);
    return child;
  }
  static bool succeeded(pid_t child) {
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
  }

  /// `work` writes one line to standard error, which names the cause.
  static void expect_one_warning(const std::string& cause, const std::function<void()>& work) {
    ::testing::internal::CaptureStderr();
    work();
    const std::string warnings = ::testing::internal::GetCapturedStderr();
    EXPECT_THAT(warnings, ::testing::AllOf(::testing::HasSubstr("not cached"), ::testing::HasSubstr(cause)));
    EXPECT_EQ(std::ranges::count(warnings, '\n'), 1);
  }
  void expect_refused(const std::string& cause) const {
    expect_one_warning(cause, [&] {
      cache.insert("key", "code");
      DiskCache(top / "cache", kLimit).insert("other", "code");
    });
    EXPECT_EQ(cache.find("key"), std::nullopt);
  }

  static inline int count = 0;
  fs::path top = fs::temp_directory_path() /
                 ("phalanx-cache-test-" + std::to_string(getpid()) + "-" + std::to_string(++count));
  fs::path folder = top / "cache" / ("kernels-" + std::to_string(geteuid()));
  DiskCache cache{top / "cache", kLimit};
};

TEST_F(DiskCacheTest, KeepsCodeByItsKeyInAPrivateFolder) {
  const std::string code("a\0b", 3);
  EXPECT_EQ(cache.find("key"), std::nullopt);
  const mode_t mask = umask(0);
  cache.insert("key", code);
  umask(mask);
  EXPECT_EQ(DiskCache(top / "cache", kLimit).find("key"), code);
  EXPECT_EQ(cache.find("other"), std::nullopt);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(entries().at(0)).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(DiskCacheTest, ReplacesAnEntryThatIsDamagedOrThatOthersCanWrite) {
  const auto replace = [&](const fs::path& entry, const auto& make) {
    fs::rename(entry, top / "moved");
    make();
  };
  const std::vector<std::function<void(const fs::path&)>> harms{
      [](const fs::path& entry) { fs::resize_file(entry, 0); },
      [](const fs::path& entry) { fs::resize_file(entry, 10); },
      [](const fs::path& entry) { fs::resize_file(entry, 35); },
      [](const fs::path& entry) { fs::resize_file(entry, 100 << 20); },
      [](const fs::path& entry) { std::fstream(entry).seekp(34) << '!'; },
      [](const fs::path& entry) { fs::permissions(entry, fs::perms::group_write, fs::perm_options::add); },
      [](const fs::path& entry) { fs::permissions(entry, fs::perms::others_write, fs::perm_options::add); },
      [&](const fs::path& entry) { replace(entry, [&] { fs::create_symlink(top / "moved", entry); }); },
      [&](const fs::path& entry) { replace(entry, [&] { mkfifo(entry.c_str(), 0600); }); },
  };
  cache.insert("key", "some code");
  for (const auto& harm : harms) {
    harm(entries().at(0));
    EXPECT_EQ(cache.find("key"), std::nullopt) << &harm - harms.data();
    cache.insert("key", "some code");
    ASSERT_EQ(cache.find("key"), "some code") << &harm - harms.data();
  }
}

TEST_F(DiskCacheTest, TakesAnEntryUnderAnothersNameForAMiss) {
  insert_numbers(0, 2);
  const std::vector<fs::path> both = entries();
  fs::rename(both.at(0), both.at(1));
  EXPECT_EQ(cache.find("0"), std::nullopt);
  EXPECT_EQ(cache.find("1"), std::nullopt);
}

TEST_F(DiskCacheTest, DoesNotTrustAFolderThatOthersCanWrite) {
  cache.insert("key", "code");
  fs::permissions(folder, fs::perms::group_write, fs::perm_options::add);
  expect_refused("can be written by other users");
}

TEST_F(DiskCacheTest, DoesNotFollowALinkInThePlaceOfItsFolder) {
  cache.insert("key", "code");
  fs::rename(folder, top / "moved");
  fs::create_symlink(top / "moved", folder);
  expect_refused(folder);
}

TEST_F(DiskCacheTest, DoesNotTrustWhatAnotherUserOwns) {
  cache.insert("key", "code");
  if (geteuid() == kNobody || chown(entries().at(0).c_str(), kNobody, kNobody) != 0)
    GTEST_SKIP() << "only root can give a file away";
  EXPECT_EQ(cache.find("key"), std::nullopt);
  cache.insert("key", "code");
  EXPECT_EQ(cache.find("key"), "code");
  ASSERT_EQ(chown(folder.c_str(), kNobody, kNobody), 0);
  expect_refused("belongs to another user");
}

TEST_F(DiskCacheTest, KeepsUsersApartInOneDirectory) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can be two users";
  cache.insert("key", "root's");
  fs::permissions(top, fs::perms::owner_all | fs::perms::group_exec | fs::perms::others_exec);
  fs::permissions(top / "cache", fs::perms::all | fs::perms::sticky_bit);
  EXPECT_TRUE(succeeded(start([&] {
    if (setuid(kNobody) != 0) return false;
    const DiskCache own(top / "cache", kLimit);
    if (own.find("key")) return false;
    own.insert("key", "nobody's");
    return own.find("key") == "nobody's";
  })));
  EXPECT_EQ(cache.find("key"), "root's");
}

TEST_F(DiskCacheTest, NeverPassesItsLimit) {
  for (int i = 0; i < 200; ++i) {
    // Each process may add only one entry.
    DiskCache(top / "cache", kLimit).insert(std::to_string(i), code_of(i, 1 + i * 7 % 16));
    ASSERT_EQ(cache.find(std::to_string(i)), code_of(i, 1 + i * 7 % 16));
    ASSERT_LE(blocks_taken(), kLimit / kBlock);
  }
  EXPECT_GT(blocks_taken(), kLimit / kBlock / 2);
  cache.insert("too large", code_of(0, 17));
  EXPECT_EQ(cache.find("too large"), std::nullopt);
}

TEST_F(DiskCacheTest, RemovesTheLeastRecentlyUsedFirst) {
  for (int first = 0; first < 200; first += 10) {
    insert_numbers(first, first + 10);
    let_an_hour_pass();
    ASSERT_EQ(cache.find("0"), code_of(0));
  }
  for (int i = 1; i < 130; ++i) EXPECT_EQ(cache.find(std::to_string(i)), std::nullopt) << i;
  for (int i = 160; i < 200; ++i) EXPECT_EQ(cache.find(std::to_string(i)), code_of(i)) << i;
}

TEST_F(DiskCacheTest, LooksThroughItsFolderOnlyWhenAQuarterOfTheLimitWasAdded) {
  insert_numbers(0, 1);
  const fs::path bait = folder / std::string(32, 'a');
  std::ofstream(bait) << std::string(kLimit, 'x');
  insert_numbers(1, 16);
  EXPECT_TRUE(fs::exists(bait));
  insert_numbers(16, 17);
  EXPECT_FALSE(fs::exists(bait));

  std::ofstream(bait) << std::string(kLimit, 'x');
  fs::remove(folder / "tally");
  insert_numbers(17, 18);
  EXPECT_FALSE(fs::exists(bait));
}

TEST_F(DiskCacheTest, RemovesOnlyItsOwnFiles) {
  insert_numbers(0, 1);
  const std::vector<fs::path> others{top / "cache" / std::string(32, 'a'), top / "cache" / "tally",
                                     folder / "notes.txt", folder / "unfinished" / "notes.txt"};
  for (const fs::path& path : others) {
    std::ofstream(path) << std::string(kLimit, 'x');
    make_older(path, 1000h);
  }
  insert_numbers(1, 200);
  for (const fs::path& path : others) EXPECT_EQ(fs::file_size(path), kLimit);
}

TEST_F(DiskCacheTest, RemovesWhatAProcessLeftWhenItDiedWriting) {
  EXPECT_FALSE(succeeded(start([&] {
    const rlimit little{1000, 1000};
    setrlimit(RLIMIT_FSIZE, &little);
    std::signal(SIGXFSZ, [](int /*signal*/) { _exit(1); });
    insert_numbers(0, 1);
    return true;
  })));
  EXPECT_EQ(cache.find("0"), std::nullopt);
  insert_numbers(1, 2);
  ASSERT_FALSE(fs::is_empty(folder / "unfinished")) << "its writer might be alive";
  make_older(fs::directory_iterator(folder / "unfinished")->path(), 11min);
  insert_numbers(2, 3);
  EXPECT_TRUE(fs::is_empty(folder / "unfinished"));
}

TEST_F(DiskCacheTest, ServesManyProcessesAtOnce) {
  constexpr int kProcesses = 8;
  ::testing::internal::CaptureStderr();
  std::vector<pid_t> children;
  for (int rank = 0; rank < kProcesses; ++rank) {
    children.push_back(start([&] {
      int hits = 0;
      for (int round = 0; round < 600; ++round) {
        const int number = round % 2 == 0 ? round % 10 : (round * (rank + 1)) % 150;
        const std::string code = code_of(number, 1 + number % 3);
        const auto found = cache.find(std::to_string(number));
        if (found && found != code) return false;
        hits += found ? 1 : 0;
        if (!found || round % 7 == 0) cache.insert(std::to_string(number), code);
      }
      return hits > 0;
    }));
  }
  for (const pid_t child : children) EXPECT_TRUE(succeeded(child));
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_LE(blocks_taken(), kLimit / kBlock + 3 * kProcesses);
  EXPECT_TRUE(fs::is_empty(folder / "unfinished"));
}

TEST_F(DiskCacheTest, GoesOnWhenItsFolderIsRemoved) {
  insert_numbers(0, 1);
  fs::remove_all(top / "cache");
  insert_numbers(1, 2);
  EXPECT_EQ(cache.find("1"), code_of(1));
}

TEST_F(DiskCacheTest, WarnsOnceIfAFileIsInThePlaceOfItsDirectory) {
  std::ofstream(top / "cache") << "mine";
  expect_refused(top / "cache");
}

TEST_F(DiskCacheTest, StillReadsAFolderThatItCannotWrite) {
  fs::permissions(top, fs::perms::all);
  expect_one_warning("Permission denied", [&] {
    EXPECT_TRUE(succeeded(start([&] {
      // Permissions do not stop root.
      if (geteuid() == 0 && setuid(kNobody) != 0) return false;
      const DiskCache own(top / "cache", kLimit);
      own.insert("key", "code");
      const fs::path made = fs::directory_iterator(top / "cache")->path();
      fs::permissions(made, fs::perms::owner_write, fs::perm_options::remove);
      for (const char* key : {"a", "b"}) own.insert(key, "code");
      const bool is_right = own.find("key") == "code" && !own.find("a") && fs::is_empty(made / "unfinished");
      fs::permissions(made, fs::perms::owner_all);
      return is_right;
    })));
  });
}

TEST_F(DiskCacheTest, LeavesNothingOfAnEntryThatDidNotFit) {
  expect_one_warning("too large", [&] {
    EXPECT_TRUE(succeeded(start([&] {
      const rlimit little{1000, 1000};
      std::signal(SIGXFSZ, SIG_IGN);
      setrlimit(RLIMIT_FSIZE, &little);
      insert_numbers(0, 3);
      cache.insert("small", "code");
      return true;
    })));
  });
  EXPECT_EQ(cache.find("small"), "code");
  EXPECT_EQ(entries().size(), 1);
  EXPECT_TRUE(fs::is_empty(folder / "unfinished"));
}

}  // namespace
}  // namespace phalanx::kernel
