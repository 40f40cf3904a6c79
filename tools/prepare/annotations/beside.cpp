#include "prepare/annotations/beside.hpp"

#include <algorithm>
#include <array>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "dataset/file_names.hpp"
#include "prepare/destination.hpp"

namespace funnel::prepare {

namespace {

bool is_folder_of_annotations(const fs::path& folder) {
  constexpr std::array<std::string_view, 13> kNames{
      "annotations", "annotation", "annots",  "annos",    "anno", "anns", "ann",
      "labels",      "label",      "label_2", "labeltxt", "xmls", "xml"};
  return std::ranges::find(kNames, lower_case(folder.filename())) != kNames.end();
}

class Search {
 public:
  Search(const Source& source, const Request& request) : source_(source), request_(request) {}

  void look_in(const fs::path& top, bool takes_loose_files) {
    std::error_code error;
    for (fs::directory_iterator entry(top, error), end; !error && entry != end;
         entry.increment(error)) {
      if (std::error_code ignored; !entry->is_directory(ignored)) {
        if (takes_loose_files) {
          add(*entry, top);
        }
      } else if (is_folder_of_annotations(entry->path()) && is_outside(entry->path())) {
        add_folder(entry->path(), top);
      }
    }
  }

  std::vector<SourceFile> files() && {
    std::ranges::sort(files_, {}, &SourceFile::name);
    return std::move(files_);
  }

 private:
  // A copy that prepare made has annotations for other sizes.
  [[nodiscard]] bool is_outside(const fs::path& folder) const {
    struct stat status{};
    std::error_code ignored;
    return stat(folder.c_str(), &status) == 0 && !source_.has_folder(status) &&
           folder != request_.destination && !fs::exists(folder / kSettingsName, ignored);
  }

  void add_folder(const fs::path& folder, const fs::path& top) {
    std::error_code error;
    for (fs::recursive_directory_iterator
             entry(folder, fs::directory_options::skip_permission_denied, error),
         end;
         !error && entry != end; entry.increment(error)) {
      if (std::error_code ignored; entry->is_directory(ignored) && !is_outside(entry->path())) {
        entry.disable_recursion_pending();
      }
      add(*entry, top);
    }
  }

  void add(const fs::directory_entry& entry, const fs::path& top) {
    throw_if_interrupted();
    std::error_code error;
    const std::string name = entry.path().lexically_relative(top);
    if (entry.is_regular_file(error) && !disk::is_hidden_member(name)) {
      files_.push_back({.name = name, .bytes = entry.file_size(error), .path = entry.path()});
    }
  }

  const Source& source_;
  const Request& request_;
  std::vector<SourceFile> files_;
};

}  // namespace

std::vector<SourceFile> files_beside(const Source& source, const Request& request) {
  Search search(source, request);
  const fs::path above = source.root().parent_path();
  if (std::error_code ignored; fs::is_directory(source.path(), ignored)) {
    search.look_in(above, true);
    // COCO's images are in train2017 or in images/train2017.
    if (mentions_any(lower_case(above.filename()), {"image", "img"})) {
      search.look_in(above.parent_path(), false);
    }
  } else {
    // A list or a shard: the rest of its folder is not part of the source.
    search.look_in(source.root(), true);
    search.look_in(above, false);
    if (source.path().parent_path() != source.root()) {
      search.look_in(source.path().parent_path(), true);
    }
  }
  return std::move(search).files();
}

}  // namespace funnel::prepare
