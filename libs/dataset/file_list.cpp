#include "dataset/file_list.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <unordered_map>

#include "dataset/file_names.hpp"
#include "dataset/list_cells.hpp"
#include "dataset/list_layout.hpp"
#include "dataset/list_rows.hpp"
#include "dataset/originals.hpp"
#include "dataset/text_lines.hpp"

namespace funnel::disk {

namespace {

// Whole numbers stand for themselves. Names are numbered after them, in sorted order.
class ListLabels {
 public:
  void add(const std::string& text) {
    std::int64_t number = -1;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    const std::string_view rest(end, text.data() + text.size());
    const bool is_number =
        text.empty() || (error == std::errc() && number < kLargest && is_zero_fraction(rest));
    if (is_number) {
      first_free_ = std::max(first_free_, number + 1);
    } else if (names_.size() <= kMostNames) {
      number = names_.try_emplace(text, std::ssize(names_)).first->second;
    }
    labels_.push_back(number);
    is_name_.push_back(!is_number);
  }

  void give_to(Listing& listing) && {
    if (first_free_ > 0 && !names_.empty()) {
      listing.warnings.push_back(
          {"mixed_labels", "Some labels are whole numbers, and some, such as \"" +
                               names_.begin()->first +
                               "\", are not. Those count as further classes. If that is the wrong "
                               "column, set disk_read's \"label_column\"."});
    }
    std::vector<std::int64_t> numbers(names_.size());
    for (const auto& [name, order_of_arrival] : names_) {
      numbers[order_of_arrival] = first_free_++;
    }
    for (std::size_t id = 0; id < labels_.size(); ++id) {
      if (is_name_[id]) {
        labels_[id] = names_.size() > kMostNames ? -1 : numbers[labels_[id]];
      }
    }
    listing.labels = std::move(labels_);
  }

 private:
  static constexpr std::size_t kMostNames = 100'000;  // more are captions, not classes
  static constexpr std::int64_t kLargest = std::int64_t{1} << 62U;

  // Spreadsheets and pandas write 3 as "3.0".
  static bool is_zero_fraction(std::string_view rest) {
    return rest.empty() || ((rest[0] == '.' || rest[0] == ',') &&
                            rest.find_first_not_of('0', 1) == std::string_view::npos);
  }

  std::vector<std::int64_t> labels_;
  std::vector<bool> is_name_;
  std::map<std::string, std::int64_t> names_;
  std::int64_t first_free_ = 0;
};

class ListedFiles {
 public:
  ListedFiles(const std::string& root, Progress progress) : progress_(std::move(progress)) {
    listing_.root = root;
    listing_.folders = {{root}, {"/"}};
  }

  void add(const ListedFile& file) {
    const struct stat status = file.status.value_or(Status{});
    const auto [folder, name] = split_off_folder(file.name);
    listing_.add_item(folder, name, static_cast<std::uint64_t>(status.st_size));
    inodes_.push_back({status.st_dev, status.st_ino});
    progress_.show([this] { return listing_text(inodes_.size()); });
  }

  Listing finish() && {
    find_originals(listing_, [this](std::uint32_t id) { return inodes_[id]; });
    return std::move(listing_);
  }

 private:
  using Status = struct stat;

  // Most of a long list's text is the same few folders, so each is stored once.
  std::pair<std::size_t, std::string_view> split_off_folder(std::string_view path) {
    constexpr std::size_t kMostFolders = 50'000;
    const std::size_t is_absolute = path.starts_with('/') ? 1 : 0;
    const std::string prefix(path.substr(0, path.rfind('/') + 1));
    auto known = folders_.find(prefix);
    if (known == folders_.end()) {
      if (folders_.size() == kMostFolders) {
        return {is_absolute, path.substr(is_absolute)};
      }
      known = folders_.emplace(prefix, listing_.folders.size()).first;
      listing_.folders.push_back({listing_.folders[is_absolute].path + prefix.substr(is_absolute)});
    }
    return {known->second, path.substr(prefix.size())};
  }

  Progress progress_;
  std::unordered_map<std::string, std::size_t> folders_;  // by the path as it is written
  Listing listing_{.format = Listing::Format::list};
  std::vector<Inode> inodes_;
};

}  // namespace

Listing read_file_list(const std::string& list, const DatasetOptions& options, Progress progress) {
  const ListLayout layout = detect_layout(list, options);
  ListedFiles files(layout.root, std::move(progress));
  ListLabels labels;
  Cases missing;
  std::string hint;
  Cases not_understood;
  Cases stray_quotes;
  TextLines lines(list);
  ListRows rows(layout, [&lines]() -> std::optional<ListLine> {
    const auto line = lines.next();
    return line ? std::optional(ListLine{lines.number(), std::string(*line)}) : std::nullopt;
  });
  while (const auto next = rows.next()) {
    const auto& [number, row, quote] = *next;
    if (is_csv(layout.delimiter) && quote == ListRows::Quote::unclosed) {
      throw BadInput(list + ':' + std::to_string(number) + ": a quote is never closed");
    }
    if (is_csv(layout.delimiter) && quote == ListRows::Quote::stray) {
      stray_quotes.add(list + ':' + std::to_string(number));
    }
    const ListedFile file = layout.find(row.path);
    if (options.leaves_out(file.name)) {
      continue;
    }
    if (!file.status && !has_image_extension(row.path)) {
      not_understood.add(list + ':' + std::to_string(number));
      continue;
    }
    if (!file.status) {
      missing.add(list + ':' + std::to_string(number) + ": " + file.name);
      hint = hint.empty() ? accents_hint(file.name) : hint;
    }
    files.add(file);
    labels.add(row.label);
  }
  Listing listing = std::move(files).finish();
  if (listing.items.empty()) {
    throw BadInput(options.include.is_set() ? options.no_match_text(list)
                                            : "no row of " + list + " names an image");
  }
  if (!layout.choice_of_column.empty()) {
    listing.warnings.push_back(
        {"several_image_columns", "More than one column of " + list + " names images. " +
                                      layout.choice_of_column +
                                      " Set disk_read's \"path_column\" to choose."});
  }
  std::move(labels).give_to(listing);
  missing.warn(listing, "missing_files", "A listed file is not there, and is skipped: ", hint);
  not_understood.warn(listing, "items_left_out", "Left out a line that names no image, ");
  stray_quotes.warn(listing, "stray_quote",
                    "A quote is not closed before the next row, and was read as text: ");
  return listing;
}

Listing list_files(const std::vector<std::string>& paths, const std::string& root,
                   Progress progress) {
  const ListLayout layout{.root = root};
  ListedFiles files(layout.root, std::move(progress));
  for (const std::string& path : paths) {
    files.add(layout.find(path));
  }
  return std::move(files).finish();
}

}  // namespace funnel::disk
