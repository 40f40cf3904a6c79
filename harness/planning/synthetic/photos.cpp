#include "planning/synthetic/photos.hpp"

#include <fmt/core.h>

#include <string>

#include "base/error.hpp"
#include "planning/synthetic/cache.hpp"
#include "planning/synthetic/jpeg_writer.hpp"
#include "planning/synthetic/photo_set.hpp"
#include "planning/synthetic/recording.hpp"
#include "planning/synthetic/scene.hpp"

namespace funnel {

namespace fs = std::filesystem;

namespace {

// Raise it whenever the bytes of a photo change, or users keep their old set.
constexpr int kGeneratorVersion = 1;

void check_size(int width, int height) {
  if (width < 1 || height < 1 || width > kMaxSyntheticSide || height > kMaxSyntheticSide) {
    reject(fmt::format("a synthetic photo has 1 to {} pixels a side, not {}x{}", kMaxSyntheticSide,
                       width, height));
  }
}

void require_free_folder(const fs::path& cache, const SyntheticSpec& spec) {
  // A fifth above the mean, and a block for each file's tail.
  const double needed =
      spec.count * ((spec.seconds > 0 ? 2.4 * synthetic::kSampleRate * spec.seconds
                                      : 0.33 * spec.width * spec.height) +
                    4096);
  std::error_code error;
  const fs::space_info space = fs::space(cache, error);
  const auto available = static_cast<double>(space.available);
  // Some network and FUSE file systems report no figures at all.
  if (!error && space.capacity > 0 && needed > available) {
    reject(fmt::format(
        "{} synthetic {} need about {:.0f} MB, and {} has {:.0f} MB free. "
        "Ask for fewer, or set FUNNEL_CACHE_DIR to a folder with more room",
        spec.count,
        spec.seconds > 0 ? "recordings" : fmt::format("photos of {}x{}", spec.width, spec.height),
        needed / 1e6, cache.string(), available / 1e6));
  }
}

void make_set(const fs::path& folder, const SyntheticSpec& spec, int threads,
              const std::function<void(int done)>& progress) {
  const fs::path cache = folder.parent_path();
  const synthetic::CacheLock lock(cache, [&progress] { progress(0); });
  if (synthetic::is_intact(folder, spec)) {
    return;  // made by the run that held the lock
  }
  std::error_code error;
  fs::remove_all(folder, error);
  if (error) {
    reject(fmt::format("cannot replace the damaged {}: {}", folder.string(), error.message()));
  }
  const synthetic::Draft draft(cache, lock);
  require_free_folder(cache, spec);
  synthetic::write_set(draft.path(), spec, threads, progress);
  draft.publish(folder);
}

}  // namespace

std::vector<std::uint8_t> synthetic_jpeg(int width, int height, std::uint64_t seed) {
  check_size(width, height);
  const synthetic::Scene scene(width, height, seed);
  return synthetic::write_jpeg(
      width, height, [&scene](int y, std::span<std::uint8_t> row) { scene.paint_row(y, row); });
}

fs::path ensure_synthetic_photos(const SyntheticSpec& spec, int threads,
                                 const std::function<void(int done)>& progress) {
  check_size(spec.width, spec.height);
  if (spec.count < 1) {
    reject(fmt::format("a synthetic set needs at least one photo, not {}", spec.count));
  }
  const std::string name =
      spec.seconds > 0
          ? fmt::format("recordings-v1-{}-of-{}s-seed-{}", spec.count, spec.seconds, spec.seed)
          : fmt::format("photos-v{}-{}-of-{}x{}-seed-{}", kGeneratorVersion, spec.count, spec.width,
                        spec.height, spec.seed);
  const auto preferred = synthetic::preferred_cache();
  // Looked at first, since a finished set serves from a read-only cache too.
  if (preferred && synthetic::is_intact(*preferred / name, spec)) {
    return *preferred / name;
  }
  const bool usable = preferred && synthetic::make_writable_folder(*preferred);
  fs::path folder = (usable ? *preferred : synthetic::fallback_cache()) / name;
  make_set(folder, spec, threads, progress ? progress : [](int) {});
  return folder;
}

}  // namespace funnel
