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
  ShardInput(const remote::Store* store, const remote::Limits& limits, bool counts_storage_bytes);

  void open(const remote::Object& shard);
  // Empty at the end. Valid until the next call.
  std::string_view next();
  // Of the open shard: its name, fit to be shown, and as many of its first bytes as tell its kind.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view start() const { return start_; }
  void report(const Call& call);

  // While nothing reads, the kernel goes on receiving, and that would come for free afterwards. So
  // a pause ends the request, and a new one takes up the rest.
  void hang_up();
  void reconnect();

 private:
  std::string_view read_chunk();

  const remote::Store* store_;
  std::optional<remote::Download> download_;
  FileDescriptor file_;
  bool counts_storage_bytes_;
  double storage_bytes_ = 0;
  std::string name_;
  std::string start_;
  std::string given_;
  std::string received_;
  bool has_ended_ = true;
};

}  // namespace funnel::stream
