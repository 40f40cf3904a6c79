#include "prepare/selection.hpp"

#include "base/random.hpp"

namespace funnel::prepare {

Files spread_evenly(const Files& files, std::size_t count) {
  if (count >= files.size()) {
    return files;
  }
  Files chosen;
  for (std::size_t i = 0; i < count; ++i) {
    chosen.push_back(files[((2 * i) + 1) * files.size() / (2 * count)]);
  }
  return chosen;
}

Files select_images(const Source& source, const Request& request) {
  Files files;
  for (const SourceFile& image : source.images()) {
    files.push_back(&image);
  }
  if (request.limit > 0) {
    files = spread_evenly(files, request.limit);
  }
  if (request.packs()) {
    for (std::size_t left = files.size(); left > 1; --left) {
      std::swap(files[left - 1], files[mix(0, left) % left]);
    }
  }
  return files;
}

}  // namespace funnel::prepare
