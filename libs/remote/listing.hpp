// The objects of a remote dataset.
#pragma once

#include <funnel/plugin.hpp>
#include <memory>
#include <string>
#include <vector>

#include "remote/store.hpp"

namespace funnel::remote {

struct RemoteDataset {
  std::unique_ptr<Store> store;
  std::vector<Object> objects;
  // Whether the listing stopped early.
  bool is_partial = false;
};

// Lists it once in a process, for all sweep points. Throws BadInput.
std::shared_ptr<const RemoteDataset> open_dataset(const std::string& location, const Setup& setup);

// Fills in the count, and what the listing tells of the sizes. The fingerprint is kept in `digest`.
void describe_objects(const std::vector<Object>& objects, std::string& digest,
                      funnel_dataset& dataset);

// By its name, or else by the first page of its listing that has shards or images.
bool holds_shards(const std::string& location, CountTraffic count);

}  // namespace funnel::remote
