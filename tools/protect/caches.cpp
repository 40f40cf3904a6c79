#include "protect/caches.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace funnel::protect {

namespace {

std::string variable_or(const char* name, const std::string& usual) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? usual : value;
}

// A link must lead to a real file, and not by way of a store.
bool can_be_kept(const Node& node) {
  if (node.place != Place::stored || !node.is_link()) {
    return node.place == Place::stored && node.is_file();
  }
  const std::filesystem::path target = link_text(node.real);
  std::error_code error;
  return target.is_relative() && exists((node.folder() / target).lexically_normal(), error);
}

}  // namespace

Caches::Caches() {
  const passwd* user = getpwuid(geteuid());
  const std::string home = variable_or("HOME", "/nonexistent");
  const std::string cache = variable_or("XDG_CACHE_HOME", home + "/.cache");
  const std::string hugging_face = variable_or("HF_HOME", cache + "/huggingface");
  const std::string inductor = variable_or("TMPDIR", "/tmp") + "/torchinductor_" +
                               variable_or("USER", user == nullptr ? "" : user->pw_name);
  const std::string working_folder = link_target(".").string() + '/';
  for (const std::string& given : {variable_or("HF_HUB_CACHE", hugging_face + "/hub"),
                                   variable_or("HF_DATASETS_CACHE", hugging_face + "/datasets"),
                                   variable_or("TORCH_HOME", cache + "/torch") + "/hub",
                                   variable_or("TRITON_CACHE_DIR", home + "/.triton/cache"),
                                   variable_or("TORCHINDUCTOR_CACHE_DIR", inductor)}) {
    // A folder that holds the user's work is not only a cache.
    if (const std::string folder = (link_target(given) / "").string();
        !working_folder.starts_with(folder)) {
      folders_.push_back(folder);
    }
  }
}

void Caches::note_whole(const Node& target, const View& view) {
  const auto holds_it = [&](const std::string& folder) { return target.path.starts_with(folder); };
  if (!target.has_original && std::ranges::any_of(folders_, holds_it)) {
    add(view.look_up(target.path, {.follows_link = false}).node, target.path, view);
  }
}

// Of a folder, only what it holds now.
void Caches::add(const Node& node, const std::string& renamed, const View& view) {
  whole_[node.path] = renamed;
  if (node.is_folder()) {
    for (const FolderEntry& entry : view.list(node)) {
      add(view.child_of(node, entry.name), renamed, view);
    }
  }
}

void Caches::note_rewritten(const std::string& path) {
  if (whole_.contains(path)) {
    std::erase_if(whole_,
                  [renamed = whole_[path]](const auto& one) { return one.second == renamed; });
  }
}

void Caches::keep(const View& view) const {
  // Links come last, since each needs its target.
  for (const bool links : {false, true}) {
    for (const auto& [path, renamed] : whole_) {
      const Node node = view.look_up(path, {.follows_link = false}).node;
      if (node.path != path || node.is_link() != links || !can_be_kept(node)) {
        continue;
      }
      std::error_code ignored;
      std::filesystem::create_directories(node.folder(), ignored);
      // Unlike renaming, this never replaces a file.
      link(node.real.c_str(), path.c_str());
    }
  }
}

}  // namespace funnel::protect
