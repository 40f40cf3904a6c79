#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <future>
#include <numeric>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "support/files.hpp"
#include "support/stage_fixture.hpp"

namespace funnel::test {
namespace {

namespace fs = std::filesystem;
using std::string_literals::operator""s;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;
using testing::Property;
using testing::Throws;

// Not a multiple of any block size.
constexpr std::size_t kFileBytes = 70'001;

std::string noise(std::size_t size, std::uint64_t seed = 0) {
  std::string bytes(size, '\0');
  for (std::size_t index = 0; index < size; ++index) {
    bytes[index] = static_cast<char>(mix(seed, index));
  }
  return bytes;
}

std::string content_of(const Outcome& outcome) {
  return {outcome.output.bytes.begin(), outcome.output.bytes.end()};
}

double storage_bytes(const Outcome& outcome) {
  return outcome.counters.at(FUNNEL_COUNTER_STORAGE_BYTES);
}

auto is_bad_input(const std::string& cause) {
  return Throws<Error>(AllOf(Property(&Error::kind, ErrorKind::bad_input),
                             Property(&Error::what, HasSubstr(cause))));
}

// While it lives, file permissions bind this thread even if it is root's.
class WithoutPrivileges {
 public:
  WithoutPrivileges() {
    syscall(SYS_capget, &header_, saved_.data());
    auto reduced = saved_;
    reduced[0].effective = 0;
    syscall(SYS_capset, &header_, reduced.data());
  }
  ~WithoutPrivileges() { syscall(SYS_capset, &header_, saved_.data()); }

 private:
  __user_cap_header_struct header_{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> saved_{};
};

class DiskRead : public testing::Test {
 protected:
  [[nodiscard]] fs::path root() const { return temp_.path() / "data"; }
  fs::path write(const fs::path& name, const std::string& content = "x") {
    return temp_.write("data" / name, content);
  }
  [[nodiscard]] StageFixture open(const std::string& cache = "auto",
                                  std::uint64_t cache_bytes = 1'000'000'000) const {
    return StageFixture(
        "disk_read.posix",
        {.params = {{"cache", cache}}, .dataset_path = root(), .cache_bytes = cache_bytes});
  }
  // Of a new folder that holds these files.
  static DatasetInfo describe(const std::vector<std::string>& contents,
                              const std::string& prefix = "") {
    TempDir folder;
    int number = 1000;
    for (const std::string& content : contents) {
      folder.write(prefix + std::to_string(number++) + ".jpg", content);
    }
    return StageFixture("disk_read.posix", {.dataset_path = folder.path()}).dataset();
  }
  [[nodiscard]] std::vector<std::string> listed() const {
    StageFixture source = open();
    std::vector<std::string> names;
    names.reserve(source.dataset().items);
    for (std::uint64_t id = 0; id < source.dataset().items; ++id) {
      names.push_back(fs::path(source.stage().item_name(id)).lexically_relative(root()));
    }
    return names;
  }

  TempDir temp_;
};

TEST_F(DiskRead, ListsImagesInOrderByExtensionInAnyCase) {
  for (const char* name : {"z.png", "a-b/1.webp", "a/deep/1.TIFF", "a/2.Jpeg", "a/1 é.JPG",
                           "folder.jpg/1.bmp", "a/notes.txt", "a/jpg", "a/1.jpg.json"}) {
    write(name);
  }
  ASSERT_EQ(mkfifo((root() / "pipe.jpg").c_str(), 0600), 0);
  EXPECT_THAT(listed(), ElementsAre("z.png", "a/1 é.JPG", "a/2.Jpeg", "a/deep/1.TIFF", "a-b/1.webp",
                                    "folder.jpg/1.bmp"));
}

TEST_F(DiskRead, IgnoresHiddenFilesAndFolders) {
  for (const char* name : {"x.jpg", "._x.jpg", ".DS_Store", ".ipynb_checkpoints/x.jpg"}) {
    write(name);
  }
  EXPECT_THAT(listed(), ElementsAre("x.jpg"));
}

TEST_F(DiskRead, FollowsLinksOnceAndSurvivesLoops) {
  write("real/1.jpg");
  temp_.write("outside/2.jpg", "x");
  temp_.write("neighbour/3.jpg", "x");
  fs::create_directory_symlink("real", root() / "alias");
  fs::create_directory_symlink("../outside", root() / "linked");
  fs::create_directory_symlink("../outside", root() / "linked-again");
  fs::create_directory_symlink("..", root() / "real/root");
  fs::create_directory_symlink("../..", root() / "real/above-root");
  fs::create_symlink("itself", root() / "itself");
  fs::create_symlink("real/1.jpg", root() / "link.jpg");
  EXPECT_THAT(listed(), ElementsAre("link.jpg", "linked/2.jpg", "real/1.jpg"));
}

TEST_F(DiskRead, LabelsByTopLevelFolder) {
  for (const char* name :
       {"loose.jpg", "cat/1.jpg", "cat/young/2.jpg", "cat-like/3.jpg", "docs/a.txt", "dog/4.jpg"}) {
    write(name);
  }
  StageFixture source = open();
  const std::array<std::int64_t, 5> labels{-1, 0, 0, 1, 2};
  for (std::uint64_t id = 0; id < labels.size(); ++id) {
    EXPECT_EQ(source.fetch(id).label, labels[id]) << source.stage().item_name(id);
  }
}

TEST_F(DiskRead, ExplainsAFolderThatIsNoDataset) {
  const auto opening = [this] { return open(); };
  EXPECT_THAT(opening, is_bad_input("No such file"));
  temp_.write("data", "a file");
  EXPECT_THAT(opening, is_bad_input(root().string()));
  fs::remove(root());
  write("notes.txt");
  EXPECT_THAT(opening, is_bad_input("no images in " + root().string()));
  const WithoutPrivileges unprivileged;
  fs::permissions(root(), fs::perms::none);
  EXPECT_THAT(opening, is_bad_input("Permission denied"));
  fs::permissions(root(), fs::perms::owner_all);
}

TEST_F(DiskRead, WarnsOfAnUnreadableSubfolderAtEveryOpen) {
  write("open/1.jpg");
  write("shut/2.jpg");
  const WithoutPrivileges unprivileged;
  fs::permissions(root() / "shut", fs::perms::none);
  for (int point = 0; point < 2; ++point) {
    StageFixture source = open();
    EXPECT_EQ(source.dataset().items, 1);
    EXPECT_THAT(source.stage().notes().warnings,
                ElementsAre(testing::Field(&Warning::message, HasSubstr("shut: Permission"))));
  }
  fs::permissions(root() / "shut", fs::perms::owner_all);
}

TEST_F(DiskRead, NamesABrokenLinkThatMayHaveBeenAFolder) {
  fs::create_directories(root());
  fs::create_directory_symlink("../unmounted", root() / "002.dog");
  const std::string problem = "002.dog (a broken link): No such file";
  EXPECT_THAT([this] { return open(); }, is_bad_input(problem));
  write("001.cat/1.jpg");
  StageFixture source = open();
  EXPECT_EQ(source.dataset().items, 1);
  EXPECT_THAT(source.stage().notes().warnings,
              ElementsAre(testing::Field(&Warning::message, HasSubstr(problem))));
}

TEST_F(DiskRead, ListsAFolderOncePerProcess) {
  write("1.jpg");
  EXPECT_EQ(open().dataset().items, 1);
  write("2.jpg");
  EXPECT_EQ(open().dataset().items, 1);
}

TEST_F(DiskRead, KeepsALargeListingWhileSmallOnesComeAndGo) {
  write("1.jpg");
  write("2.jpg");
  EXPECT_EQ(open().dataset().items, 2);
  write("3.jpg");
  for (int sample = 0; sample < 40; ++sample) {
    EXPECT_EQ(describe({"x"}).items, 1);
  }
  EXPECT_EQ(open().dataset().items, 2);
}

TEST_F(DiskRead, NamesItsFiveLargestItems) {
  int number = 0;
  for (const std::size_t size : {3, 9, 1, 7, 9, 2, 8}) {
    write(std::to_string(number++) + ".jpg", noise(size));
  }
  EXPECT_EQ(open().facts().at("largest_items"), "1,4,6,3,0");
}

TEST_F(DiskRead, DescribesFileSizes) {
  const DatasetInfo dataset = describe({noise(900), noise(10), noise(50)});
  EXPECT_EQ(dataset.items, 3);
  EXPECT_EQ(dataset.total_bytes, 960);
  EXPECT_EQ(dataset.median_bytes, 50);
  EXPECT_EQ(dataset.median_width, 0);
}

TEST_F(DiskRead, DescribesRealPhotos) {
  const auto photos = test_data("photos-1024x750");
  if (!photos) {
    GTEST_SKIP() << "FUNNEL_TEST_DATA has no photos";
  }
  const DatasetInfo dataset = StageFixture("disk_read.posix", {.dataset_path = *photos}).dataset();
  EXPECT_EQ(dataset.items, 128);
  EXPECT_EQ(dataset.median_width, 1024);
  EXPECT_EQ(dataset.median_height, 750);
}

TEST_F(DiskRead, FingerprintsContentAndNotLocation) {
  const std::string fingerprint = describe({"one", "two"}).fingerprint;
  EXPECT_EQ(describe({"one", "two"}, "moved/").fingerprint, fingerprint);
  EXPECT_NE(describe({"one", "twO"}).fingerprint, fingerprint);
  EXPECT_NE(describe({"one", "two", ""}).fingerprint, fingerprint);
}

TEST_F(DiskRead, FingerprintsTheSizeOfAFileOutsideTheSample) {
  std::vector<std::string> contents(512, "x");
  const std::string fingerprint = describe(contents).fingerprint;
  contents[1] = "xx";
  EXPECT_NE(describe(contents).fingerprint, fingerprint);
}

TEST_F(DiskRead, ResolvesTheCacheMode) {
  write("1.jpg", noise(kFileBytes));
  const auto expect = [](const StageFixture& source, const char* fact, std::uint32_t cache,
                         bool both) {
    EXPECT_EQ(source.facts().at("cache"), fact);
    EXPECT_EQ(source.dataset().cache, cache);
    EXPECT_EQ(source.dataset().time_both_caches, both);
  };
  expect(open("auto"), "warm", FUNNEL_CACHE_WARM, true);
  expect(open("auto", kFileBytes + 1), "cold", FUNNEL_CACHE_COLD, true);
  expect(open("warm", 1), "warm", FUNNEL_CACHE_WARM, false);
  expect(open("cold"), "cold", FUNNEL_CACHE_COLD, false);
}

TEST_F(DiskRead, RefusesDirectReadsWhereTheFileSystemDoes) {
  fs::create_directories(root());
  fs::create_symlink("/proc/version", root() / "1.jpg");
  EXPECT_THAT([this] { return open("direct"); }, is_bad_input("O_DIRECT"));
}

TEST_F(DiskRead, LeavesOutStorageBytesWhereZeroWouldProveNothing) {
  write("1.jpg");
  fs::create_symlink("/proc/version", root() / "2.jpg");
  EXPECT_THAT(open("cold").fetch(0).counters, ElementsAre(testing::Pair(FUNNEL_COUNTER_BYTES, 1)));
}

class DiskReadMode : public DiskRead, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    const FileDescriptor direct(::open(temp_.write("probe", "x").c_str(), O_RDONLY | O_DIRECT));
    if (!direct && GetParam() == "direct"s) {
      GTEST_SKIP() << "the build folder's file system has no O_DIRECT";
    }
  }
};

TEST_P(DiskReadMode, GivesTheFilesBytes) {
  const std::array<std::size_t, 5> sizes{1, 4095, 4096, 4097, kFileBytes};
  for (std::size_t id = 0; id < sizes.size(); ++id) {
    write(std::to_string(id) + ".jpg", noise(sizes[id], id));
  }
  StageFixture source = open(GetParam());
  for (std::size_t id = 0; id < sizes.size(); ++id) {
    const Outcome outcome = source.fetch(id);
    EXPECT_EQ(outcome.output.format.kind, FUNNEL_KIND_BYTES);
    EXPECT_TRUE(content_of(outcome) == noise(sizes[id], id)) << sizes[id];
    EXPECT_EQ(outcome.counters.at(FUNNEL_COUNTER_BYTES), sizes[id]);
  }
}

TEST_P(DiskReadMode, SkipsBadFilesWithTheReason) {
  write("0-empty.jpg", "");
  fs::create_symlink("nowhere", root() / "1-broken.jpg");
  const fs::path vanishing = write("2-vanishing.jpg");
  fs::permissions(write("3-forbidden.jpg"), fs::perms::none);
  write("4-good.jpg", "good");
  const WithoutPrivileges unprivileged;
  StageFixture source = open(GetParam());
  fs::remove(vanishing);
  source.worker().instance().before_slice(0, std::array<std::uint64_t, 5>{0, 1, 2, 3, 4});
  // A second worker would wait for ever for a file that a skip had not released.
  Worker second(source.stage(), 1);
  const std::array reasons{"empty", "No such file", "No such file", "Permission denied"};
  for (std::uint64_t id = 0; id < reasons.size(); ++id) {
    EXPECT_THAT(source.fetch(id).skipped, Optional(HasSubstr(reasons[id])));
    EXPECT_THAT(second.fetch(id).skipped, Optional(HasSubstr(reasons[id])));
  }
  EXPECT_EQ(content_of(source.fetch(4)), "good");
}

INSTANTIATE_TEST_SUITE_P(Modes, DiskReadMode, testing::Values("warm", "cold", "direct"));

// One file, on a file system where reads from storage can be told from cached ones.
class DiskReadCache : public DiskRead {
 protected:
  void SetUp() override {
    const fs::path probe = temp_.write("probe/1.jpg", noise(kFileBytes));
    StageFixture source("disk_read.posix", {.dataset_path = probe.parent_path()});
    source.fetch(0);
    evict(probe);
    if (source.fetch(0).counters[FUNNEL_COUNTER_STORAGE_BYTES] != kFileBytes) {
      GTEST_SKIP() << "reads from storage cannot be observed in the build folder";
    }
    file_ = write("1.jpg", noise(kFileBytes));
  }

  static void evict(const fs::path& path) {
    const FileDescriptor file(::open(path.c_str(), O_RDONLY));
    fdatasync(file.get());
    posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  }
  static void start_slice(StageFixture& source, std::uint32_t cache = FUNNEL_CACHE_UNSPECIFIED) {
    source.worker().instance().before_slice(cache, std::array<std::uint64_t, 1>{0});
  }

  fs::path file_;
};

TEST_F(DiskReadCache, ColdReadsAFreshFileFromStorageEveryTime) {
  StageFixture source = open("cold");
  for (int pass = 0; pass < 3; ++pass) {
    EXPECT_EQ(storage_bytes(source.fetch(0)), kFileBytes);
  }
}

TEST_F(DiskReadCache, ASliceEvictsWhatOthersReadSinceTheLastOne) {
  StageFixture source = open("cold");
  start_slice(source);
  ASSERT_TRUE(read_file(file_));
  start_slice(source);
  EXPECT_EQ(storage_bytes(source.fetch(0)), kFileBytes);
}

TEST_F(DiskReadCache, APreparedItemIsTrustedAndTheCounterTellsTheTruth) {
  StageFixture source = open("cold");
  start_slice(source);
  ASSERT_TRUE(read_file(file_));
  EXPECT_EQ(storage_bytes(source.fetch(0)), 0);
}

TEST_F(DiskReadCache, WarmLoadsTheFileOutsideTheTiming) {
  StageFixture source = open("warm");
  evict(file_);
  EXPECT_EQ(storage_bytes(source.fetch(0)), 0);
}

TEST_F(DiskReadCache, WarmLoadsAgainWhenTheDatasetOutgrowsTheCache) {
  StageFixture source = open("warm", 1);
  source.fetch(0);
  evict(file_);
  EXPECT_EQ(storage_bytes(source.fetch(0)), 0);
}

TEST_F(DiskReadCache, ASliceOverridesTheModeForItselfOnly) {
  StageFixture source = open("auto");
  start_slice(source, FUNNEL_CACHE_COLD);
  EXPECT_EQ(storage_bytes(source.fetch(0)), kFileBytes);
  start_slice(source, FUNNEL_CACHE_COLD);
  start_slice(source);
  EXPECT_EQ(storage_bytes(source.fetch(0)), 0);
}

TEST_F(DiskReadCache, DirectBypassesACachedCopy) {
  StageFixture source = open("direct");
  EXPECT_EQ(source.dataset().cache, FUNNEL_CACHE_COLD);
  start_slice(source);
  ASSERT_TRUE(read_file(file_));
  EXPECT_EQ(storage_bytes(source.fetch(0)), kFileBytes);
}

TEST_F(DiskReadCache, TwoOpenEntriesDoNotMisleadEachOther) {
  StageFixture warm = open("warm");
  StageFixture cold = open("cold");
  warm.fetch(0);
  start_slice(cold);
  EXPECT_EQ(storage_bytes(warm.fetch(0)), 0);
  EXPECT_EQ(storage_bytes(cold.fetch(0)), kFileBytes);
}

TEST_F(DiskReadCache, ColdReadersOfOneFileTakeTurnsUnderAnyOfItsNames) {
  fs::create_hard_link(file_, root() / "2.jpg");
  StageFixture source = open("cold");
  const auto count_cold_reads = [&source](int index) {
    Worker worker(source.stage(), index);
    int cold_reads = 0;
    for (int pass = 0; pass < 50; ++pass) {
      cold_reads += storage_bytes(worker.fetch(index % 2)) == kFileBytes ? 1 : 0;
    }
    return cold_reads;
  };
  std::array<std::future<int>, 4> readers;
  for (int index = 0; index < 4; ++index) {
    readers[index] = std::async(std::launch::async, count_cold_reads, index);
  }
  for (auto& reader : readers) {
    // The kernel now and then declines to drop a page that it is busy with.
    EXPECT_GE(reader.get(), 45);
  }
}

// Members of odd sizes, so that every one shares a page with its neighbours.
class DiskReadShard : public DiskReadCache {
 protected:
  static constexpr std::uint64_t kMembers = 60;

  void SetUp() override {
    DiskReadCache::SetUp();
    if (IsSkipped()) {
      return;
    }
    fs::remove(file_);
    for (std::uint64_t id = 0; id < kMembers; ++id) {
      temp_.write("loose/" + std::to_string(100 + id) + ".jpg", member(id));
    }
    file_ = root() / "shard.tar";
    const std::string command = "tar --create --sort=name --file " + shell_word(file_) +
                                " --directory " + shell_word(temp_.path()) + " loose";
    ASSERT_EQ(std::system(command.c_str()), 0);
  }

  static std::string member(std::uint64_t id) { return noise(id % 3 == 0 ? kFileBytes : 700, id); }
  static void announce_all(StageFixture& source, std::uint32_t cache) {
    std::vector<std::uint64_t> ids(kMembers);
    std::iota(ids.begin(), ids.end(), 0);
    source.worker().instance().before_slice(cache, ids);
  }
  static bool is_cold(const Outcome& outcome) {
    return storage_bytes(outcome) == outcome.counters.at(FUNNEL_COUNTER_BYTES);
  }
  // The kernel now and then declines to drop a page that it is busy with.
  static constexpr std::uint64_t kNearlyAll = kMembers - 3;
};

TEST_F(DiskReadShard, EveryModeGivesTheMembersBytesAndTheFoldersFingerprint) {
  const StageFixture loose("disk_read.posix", {.dataset_path = temp_.path() / "loose"});
  for (const char* cache : {"warm", "cold", "direct"}) {
    StageFixture source = open(cache);
    EXPECT_EQ(source.dataset().fingerprint, loose.dataset().fingerprint);
    for (std::uint64_t id = 0; id < kMembers; ++id) {
      EXPECT_TRUE(content_of(source.fetch(id)) == member(id)) << cache << id;
    }
  }
}

TEST_F(DiskReadShard, NeitherReadAheadNorANeighbourWarmsAColdMember) {
  StageFixture source = open("cold");
  for (int pass = 0; pass < 2; ++pass) {
    evict(file_);
    ASSERT_TRUE(read_file(file_));  // leaves it cached in long runs of pages
    announce_all(source, FUNNEL_CACHE_COLD);
    std::uint64_t cold_reads = 0;
    for (std::uint64_t id = 0; id < kMembers; ++id) {
      cold_reads += is_cold(source.fetch(id)) ? 1 : 0;
    }
    EXPECT_GE(cold_reads, kNearlyAll);
  }
}

TEST_F(DiskReadShard, OneMemberIsEvictedFromTheMiddleOfACachedShard) {
  StageFixture source = open("cold");
  evict(file_);
  ASSERT_TRUE(read_file(file_));
  EXPECT_TRUE(is_cold(source.fetch(kMembers / 2 + 1)));
}

TEST_F(DiskReadShard, EvictingAMemberDoesNotChillItsWarmNeighbours) {
  StageFixture source = open("auto");
  announce_all(source, FUNNEL_CACHE_WARM);
  start_slice(source, FUNNEL_CACHE_COLD);
  announce_all(source, FUNNEL_CACHE_WARM);
  for (std::uint64_t id = 0; id < kMembers; ++id) {
    EXPECT_EQ(storage_bytes(source.fetch(id)), 0) << id;
  }
}

TEST_F(DiskReadShard, ColdReadersOfOnePageTakeTurns) {
  StageFixture source = open("cold");
  const auto count_cold_reads = [&source](int index) {
    Worker worker(source.stage(), index);
    std::uint64_t cold_reads = 0;
    for (std::uint64_t pass = 0; pass < kMembers; ++pass) {
      cold_reads += is_cold(worker.fetch(index)) ? 1 : 0;
    }
    return cold_reads;
  };
  std::array<std::future<std::uint64_t>, 3> readers;
  for (int index = 0; index < 3; ++index) {
    readers[index] = std::async(std::launch::async, count_cold_reads, index);
  }
  for (auto& reader : readers) {
    EXPECT_GE(reader.get(), kMembers * 9 / 10);
  }
}

TEST_F(DiskReadShard, TheShardStaysOpen) {
  StageFixture source = open("cold");
  fs::rename(file_, root() / "elsewhere");
  EXPECT_TRUE(content_of(source.fetch(3)) == member(3));
}

TEST_F(DiskReadShard, AShardThatIsCutDuringTheRunIsNotRead) {
  StageFixture source = open("warm");
  fs::resize_file(file_, 2 * kFileBytes);
  EXPECT_THAT([&] { return source.fetch(0); },
              Throws<Error>(Property(&Error::what, HasSubstr("shard.tar has changed"))));
}

}  // namespace
}  // namespace funnel::test
