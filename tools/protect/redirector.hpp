// Decides what becomes of each call that names a file.
#pragma once

#include <map>
#include <optional>

#include "protect/caches.hpp"
#include "protect/calls.hpp"
#include "protect/changes.hpp"
#include "protect/connections.hpp"
#include "protect/listings.hpp"
#include "protect/stopped_call.hpp"

namespace funnel::protect {

class Redirector {
 public:
  Redirector(std::string shared_folder, Shortcuts& shortcuts, const std::atomic<bool>& is_ending)
      : view_(std::move(shared_folder)), changes_(view_, shortcuts, is_ending) {}

  // A call that comes back with added text may be given again. Throws CallFailed or Refusal.
  void decide(StoppedCall& call);
  void hide(const std::string& path) { changes_.hide_original(view_.look_up(path, {}).node); }
  void keep_caches() const { caches_.keep(view_); }

 private:
  [[nodiscard]] Lookup look_up(const StoppedCall& call, const FileCall& kind,
                               Question question) const;
  void read(StoppedCall& call, const FileCall& kind, const Question& question) const;
  void execute(StoppedCall& call, const FileCall& kind, const Question& question) const;
  void open(StoppedCall& call, const FileCall& kind);
  void modify(StoppedCall& call, const FileCall& kind, const Question& question);
  void change_entry(StoppedCall& call, const FileCall& kind, const Question& question);
  void rename_or_link(StoppedCall& call, const FileCall& kind, const Question& question);
  void use_socket(StoppedCall& call, const FileCall& kind);
  void give_working_folder(StoppedCall& call) const;

  View view_;
  Changes changes_;
  Caches caches_;
  Listings listings_;
  Connections connections_;
  // By inode, the folders of sockets whose paths are too long for an address.
  std::map<ino_t, FileDescriptor> socket_folders_;
};

}  // namespace funnel::protect
