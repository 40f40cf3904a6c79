// Where finished images go: one class for each format.
#pragma once

#include <memory>
#include <string_view>

#include "funnel/cpp/context.hpp"
#include "image/formats/image_header.hpp"
#include "prepare/checksums.hpp"
#include "prepare/journal.hpp"

namespace funnel::prepare {

// Failures throw an Error, and leave no part of an image or a shard.
class Store {
 public:
  virtual ~Store() = default;

  // Drops an earlier run's records whose images are not there as they were written. Rejects a
  // shard or database that is neither sound nor can be made again without a loss.
  virtual void verify(std::vector<Record>& records) = 0;
  // Once nothing can refuse the run: moves away what verify found cut short, and says so.
  virtual std::vector<Warning> set_damage_aside() { return {}; }
  // Whether another file of the source, if copied, would be taken for part of the store.
  [[nodiscard]] virtual bool reserves(const std::string& name) const = 0;
  // Lists the image in the journal, now or at a later call.
  virtual void add(Record record, std::string_view image) = 0;
  virtual void flush() = 0;
};

// All that can be asked of an image without a checksum: that its headers and its end are there.
inline bool is_framed_as_image(std::string_view file) try {
  image::inspect_image({reinterpret_cast<const std::uint8_t*>(file.data()), file.size()});
  return true;
} catch (const Skip&) {
  return false;
}

// Its workers write the files themselves, so add is given no image.
std::unique_ptr<Store> make_file_store(Destination& destination, Journal& journal,
                                       const Checksums& checksums);
// If it takes samples, add is given whole members, as tar_member makes them.
std::unique_ptr<Store> make_tar_store(Destination& destination, Journal& journal,
                                      const Checksums& checksums, std::size_t shard_size,
                                      bool takes_samples);
std::string tar_member(std::string_view name, std::string_view content);
// Rejects, in a build without LMDB.
std::unique_ptr<Store> make_lmdb_store(Destination& destination, Journal& journal);

}  // namespace funnel::prepare
