// Carries out the job's changes in the stores. Each fails as it would have on the user's files.
#pragma once

#include <atomic>
#include <string>

#include "protect/shortcuts.hpp"
#include "protect/view.hpp"

namespace funnel::protect {

class Changes {
 public:
  // A long copy ends early once `is_ending` is set.
  Changes(View& view, Shortcuts& shortcuts, const std::atomic<bool>& is_ending)
      : view_(&view), shortcuts_(&shortcuts), is_ending_(&is_ending) {}

  // Where to make a file that is missing.
  std::string place_for_new(const Node& node);
  // Copies one of the user's files, and gives the copy's path.
  std::string copy_for_writing(const Node& file, bool keeps_content);

  void make_link(const std::string& text, const std::string& place);
  void remove(const Node& node, bool as_folder);
  // The flags are those of renameat2.
  void rename(const Node& from, const Node& to, unsigned flags);
  void link(const Node& from, const Node& to);
  void hide_original(const Node& node);

 private:
  // Its path in its store, with the folders above that made.
  std::string place_of(const Node& node);
  // Gives it, and all below it, entries in the store, which can then be moved.
  std::string make_movable(const Node& node);
  void make_alias(const Node& original, const std::string& place);
  void require_writable_folder(const Node& node) const;
  void note_changed_entry(const Node& node);
  void note_gone(const Node& original);

  View* view_;
  Shortcuts* shortcuts_;
  const std::atomic<bool>* is_ending_;
};

}  // namespace funnel::protect
