#include "prepare/other_files.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <set>

#include "base/interrupt.hpp"
#include "funnel/cpp/context.hpp"

namespace funnel::prepare {

namespace {

constexpr std::uint64_t kMostBytesWithLimit = 4'000'000;
// What even a tiny file takes on disk.
constexpr std::uint64_t kLeastFileBytes = 4096;

}  // namespace

Files select_other_files(const Source& source, const Request& request, const Files& images,
                         const Annotations& annotations) {
  Files files;
  for (const SourceFile& file : source.other_files()) {
    if (!annotations.scales(file)) {
      files.push_back(&file);
    }
  }
  if (request.limit == 0) {
    return files;
  }
  std::set<std::string> absent_classes(source.classes().begin(), source.classes().end());
  std::set<std::string_view> stems;
  for (const SourceFile* image : images) {
    absent_classes.erase(top_folder_of(image->name));
    stems.insert(without_extension(image->name));
  }
  // Files at the top, then those named after a chosen image, then the rest.
  const auto priority = [&](const SourceFile* file) {
    return std::pair(!top_folder_of(file->name).empty(),
                     !stems.contains(without_extension(file->name)));
  };
  std::vector<std::tuple<std::pair<bool, bool>, std::uint64_t, const SourceFile*>> ranked;
  for (const SourceFile* file : files) {
    if (!absent_classes.contains(top_folder_of(file->name))) {
      ranked.emplace_back(priority(file), std::max(file->bytes, kLeastFileBytes), file);
    }
  }
  std::ranges::sort(ranked);
  files.clear();
  std::uint64_t available = kMostBytesWithLimit;
  for (const auto& [order, bytes, file] : ranked) {
    if (bytes <= available) {
      available -= bytes;
      files.push_back(file);
    }
  }
  return files;
}

bool is_copied(const SourceFile& file, const Source& source, Destination& destination) {
  const std::optional<Stamp> original = source.stamp_of(file);
  return original && original == destination.stamp_of(file.name);
}

void copy_other_file(const SourceFile& file, const Source& source, Destination& destination,
                     const Checksums& checksums) try {
  // Opening a device can do more than give its content.
  if (std::error_code ignored; !file.pack && fs::exists(source.path_of(file), ignored) &&
                               !fs::is_regular_file(source.path_of(file), ignored)) {
    throw Skip("not a regular file");
  }
  constexpr std::uint64_t kChunkBytes = 1U << 20U;
  const OpenFile original = source.open(file);
  NewFile copy(destination, file.name);
  for (std::string chunk; !(chunk = original.read(copy.crc().bytes, kChunkBytes)).empty();) {
    throw_if_interrupted();
    copy.append(chunk);
  }
  const auto modified = std::chrono::nanoseconds(original.stamp.modified_ns);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(modified);
  const std::array<timespec, 2> times{
      {{0, UTIME_OMIT}, {seconds.count(), (modified - seconds).count()}}};
  futimens(copy.descriptor(), times.data());
  checksums.publish(copy, file.name, false);
} catch (const std::system_error& error) {
  throw Skip("cannot read it: " + error.code().message());
}

}  // namespace funnel::prepare
