// Where finished images go: one class for each format.
#pragma once

#include <memory>
#include <string_view>

#include "prepare/journal.hpp"

namespace funnel::prepare {

// Failures throw an Error, and leave no part of an image or a shard.
class Store {
 public:
  virtual ~Store() = default;

  // Whether the image of an earlier run's record is there.
  [[nodiscard]] virtual bool holds(const Record& record) = 0;
  // Whether another file of the source, if copied, would be taken for part of the store.
  [[nodiscard]] virtual bool reserves(const std::string& name) const = 0;
  // Lists the image in the journal, now or at a later call.
  virtual void add(Record record, std::string_view image) = 0;
  virtual void flush() = 0;
};

// Its workers write the files themselves, so add is given no image.
std::unique_ptr<Store> make_file_store(Destination& destination, Journal& journal);
// If it takes samples, add is given whole members, as tar_member makes them.
std::unique_ptr<Store> make_tar_store(Destination& destination, Journal& journal,
                                      std::size_t shard_size, bool takes_samples);
std::string tar_member(std::string_view name, std::string_view content);
// Rejects, in a build without LMDB.
std::unique_ptr<Store> make_lmdb_store(Destination& destination, Journal& journal);

}  // namespace funnel::prepare
