// A shard's bytes in order, from a file or over the network.
#pragma once

#include <funnel/plugin.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"
#include "remote/download.hpp"

namespace funnel::stream {

class ShardInput {
 public:
  // Without a store, an object's key is a file's path.
  ShardInput(const remote::Store* store, bool counts_storage_bytes);

  void open(const remote::Object& shard);
  // Empty at the end. Valid until the next call.
  std::string_view next();
  void report(const Call& call);

  // While nothing reads, the kernel goes on receiving, and that would come for free afterwards. So
  // a pause ends the request, and a new one takes up the rest.
  void hang_up();
  void reconnect();

 private:
  std::optional<remote::Download> download_;
  FileDescriptor file_;
  bool counts_storage_bytes_;
  double storage_bytes_ = 0;
  std::string given_;
  std::string received_;
  bool has_ended_ = true;
};

}  // namespace funnel::stream
