#include "planning/synthetic/photos.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <map>
#include <set>
#include <string>
#include <thread>

// After <cstdio>, which it needs but does not include.
#include <jpeglib.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "support/files.hpp"

namespace funnel {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr SyntheticSpec kSmall{.count = 6, .width = 64, .height = 48};

std::uint64_t fnv1a(const std::vector<std::uint8_t>& bytes) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const std::uint8_t byte : bytes) {
    hash = (hash ^ byte) * 0x100000001b3U;
  }
  return hash;
}

void expect_clean_420_jpeg(const std::vector<std::uint8_t>& file, int width, int height) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, file.data(), file.size());
  jpeg_read_header(&jpeg, TRUE);
  EXPECT_EQ(jpeg.image_width, width);
  EXPECT_EQ(jpeg.image_height, height);
  EXPECT_EQ(jpeg.comp_info[0].h_samp_factor, 2);
  EXPECT_EQ(jpeg.comp_info[0].v_samp_factor, 2);
  jpeg_read_coefficients(&jpeg);
  jpeg_finish_decompress(&jpeg);
  jpeg_destroy_decompress(&jpeg);
  EXPECT_EQ(errors.num_warnings, 0);
}

// When this changes on purpose, raise the generator's version too.
TEST(SyntheticJpeg, HasTheSameBytesOnEveryMachine) {
  EXPECT_EQ(fnv1a(synthetic_jpeg(1024, 750, 1)), 0xdbfa5396ef287ce8U);
  EXPECT_EQ(fnv1a(synthetic_jpeg(131, 77, 2)), 0xa665580f9a8ab466U);
}

TEST(SyntheticJpeg, ComesInAnySize) {
  for (const auto& [width, height] :
       {std::pair{1, 1}, {2, 3}, {17, 33}, {kMaxSyntheticSide, 1}, {1, kMaxSyntheticSide}}) {
    expect_clean_420_jpeg(synthetic_jpeg(width, height, 3), width, height);
  }
  EXPECT_THAT([] { synthetic_jpeg(0, 5, 1); }, ThrowsMessage<Error>(HasSubstr("0x5")));
  EXPECT_THAT([] { synthetic_jpeg(5, 16385, 1); }, ThrowsMessage<Error>(HasSubstr("16384")));
}

class SyntheticPhotos : public testing::Test {
 protected:
  SyntheticPhotos() { setenv("FUNNEL_CACHE_DIR", cache().c_str(), 1); }

  [[nodiscard]] fs::path cache() const { return home_.path() / "cache"; }
  static fs::path ensure(const SyntheticSpec& spec = kSmall, int threads = 2) {
    return ensure_synthetic_photos(spec, threads, {});
  }
  static std::set<fs::path> names_in(const fs::path& folder) {
    std::set<fs::path> names;
    for (const auto& entry : fs::directory_iterator(folder)) {
      names.insert(entry.path().filename());
    }
    return names;
  }
  static std::map<fs::path, std::string> photos_in(const fs::path& folder) {
    std::map<fs::path, std::string> photos;
    for (const fs::path& name : names_in(folder)) {
      if (name.extension() == ".jpg") {
        photos[name] = read_file(folder / name).value();
      }
    }
    return photos;
  }

  test::TempDir home_;
};

TEST_F(SyntheticPhotos, DifferFromEachOtherButNotWithTheThreadCount) {
  const auto photos = photos_in(ensure(kSmall, 1));
  std::set<std::string> distinct;
  for (const auto& [name, content] : photos) {
    distinct.insert(content);
  }
  EXPECT_EQ(distinct.size(), kSmall.count);
  fs::remove_all(cache());
  EXPECT_EQ(photos_in(ensure(kSmall, 4)), photos);
}

TEST_F(SyntheticPhotos, AreAsLargeAsPhotographsByDefault) {
  constexpr double kMeanBytesOfRealPhotos = 208'873;
  double total = 0;
  for (const auto& [name, content] : photos_in(ensure({}))) {
    total += static_cast<double>(content.size());
  }
  EXPECT_NEAR(total / SyntheticSpec{}.count / kMeanBytesOfRealPhotos, 1, 0.05);
}

TEST_F(SyntheticPhotos, AreMadeOncePerSpec) {
  const fs::path folder = ensure();
  EXPECT_EQ(ensure_synthetic_photos(kSmall, 2, [](int) { ADD_FAILURE() << "made again"; }), folder);
  SyntheticSpec reseeded = kSmall;
  reseeded.seed = 2;
  EXPECT_NE(photos_in(ensure(reseeded)), photos_in(folder));
}

TEST_F(SyntheticPhotos, ReportProgressOnTheCallingThread) {
  const auto caller = std::this_thread::get_id();
  int last = 0;
  ensure_synthetic_photos(kSmall, 3, [&](int done) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_GE(done, last);
    last = done;
  });
  EXPECT_EQ(last, kSmall.count);
}

TEST_F(SyntheticPhotos, AreMadeAgainWhenDamaged) {
  const fs::path folder = ensure();
  const auto photos = photos_in(folder);
  fs::remove(folder / "000005.jpg");
  EXPECT_EQ(photos_in(ensure()), photos);
  fs::resize_file(folder / "000002.jpg", 100);
  EXPECT_EQ(photos_in(ensure()), photos);
  fs::copy(folder / "000002.jpg", folder / "stray.jpg");
  EXPECT_EQ(photos_in(ensure()), photos);
}

TEST_F(SyntheticPhotos, LeaveNothingWhenCancelled) {
  struct Cancelled {};
  EXPECT_THROW(ensure_synthetic_photos(kSmall, 3, [](int) { throw Cancelled(); }), Cancelled);
  EXPECT_THAT(names_in(cache()), ElementsAre(".lock"));
}

TEST_F(SyntheticPhotos, ClearUpAfterAKilledRun) {
  EXPECT_EXIT(ensure_synthetic_photos(kSmall, 1, [](int) { raise(SIGKILL); }),
              testing::KilledBySignal(SIGKILL), "");
  ASSERT_EQ(names_in(cache()).size(), 2);
  const fs::path folder = ensure();
  EXPECT_EQ(photos_in(folder).size(), kSmall.count);
  EXPECT_THAT(names_in(cache()), ElementsAre(".lock", folder.filename()));
}

TEST_F(SyntheticPhotos, AreMadeByOnlyOneOfTwoRuns) {
  std::future<fs::path> second;
  std::promise<void> second_waits;
  bool told = false;
  const auto while_waiting = [&](int done) {
    EXPECT_EQ(done, 0);
    if (!std::exchange(told, true)) {
      second_waits.set_value();
    }
  };
  const fs::path folder = ensure_synthetic_photos(kSmall, 1, [&](int done) {
    if (done == 1) {
      second = std::async(std::launch::async, ensure_synthetic_photos, kSmall, 1, while_waiting);
      second_waits.get_future().wait();
    }
  });
  EXPECT_EQ(second.get(), folder);
  EXPECT_THAT(names_in(cache()), ElementsAre(".lock", folder.filename()));
}

TEST_F(SyntheticPhotos, AreRefusedWhenEmptyOrLargerThanTheDisk) {
  EXPECT_THAT([] { ensure({.count = 0}); }, ThrowsMessage<Error>(HasSubstr("at least one")));
  const SyntheticSpec huge{INT_MAX, kMaxSyntheticSide, kMaxSyntheticSide};
  EXPECT_THAT([&] { ensure_synthetic_photos(huge, 1, [](int) { std::abort(); }); },
              ThrowsMessage<Error>(HasSubstr("MB free")));
  EXPECT_THAT(names_in(cache()), ElementsAre(".lock"));
}

TEST_F(SyntheticPhotos, GoToTheFirstCacheFolderThatIsSet) {
  setenv("XDG_CACHE_HOME", (home_.path() / "xdg").c_str(), 1);
  setenv("HOME", home_.path().c_str(), 1);
  EXPECT_EQ(ensure().parent_path(), cache());
  unsetenv("FUNNEL_CACHE_DIR");
  EXPECT_EQ(ensure().parent_path(), home_.path() / "xdg/funnel");
  unsetenv("XDG_CACHE_HOME");
  EXPECT_EQ(ensure().parent_path(), home_.path() / ".cache/funnel");
}

TEST_F(SyntheticPhotos, GoToAPrivateTempFolderWhenTheCacheIsUnwritable) {
  home_.write("cache", "a file, where a folder should be");
  setenv("TMPDIR", home_.path().c_str(), 1);
  const fs::path own = home_.path() / ("funnel-" + std::to_string(geteuid()));
  EXPECT_EQ(ensure().parent_path(), own);
  EXPECT_EQ(fs::status(own).permissions(), fs::perms::owner_all);

  fs::remove_all(own);
  fs::create_directory_symlink(home_.path(), own);
  EXPECT_THAT([] { ensure(); }, ThrowsMessage<Error>(HasSubstr("FUNNEL_CACHE_DIR")));
  unsetenv("TMPDIR");
}

}  // namespace
}  // namespace funnel
