#include "experiment/advice/samples.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/clock.hpp"
#include "base/command.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "dataset/kinds/path_pattern.hpp"
#include "planning/synthetic/cache.hpp"

namespace funnel::advise {

namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScratchPrefix = ".funnel-trial-";

bool share_storage(const fs::path& one, const fs::path& other) {
  struct stat first{};
  struct stat second{};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev;
}

// The lock ends with the process, however that ends.
FileDescriptor locked(const fs::path& folder) {
  FileDescriptor file(open((folder / "lock").c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
  return file && flock(file.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(file) : FileDescriptor();
}

void remove_abandoned_scratch(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with(kScratchPrefix) &&
        !entry->is_symlink(error) && locked(entry->path())) {
      fs::remove_all(entry->path(), error);
    }
  }
}

// Funnel's cache if that is on the dataset's storage, or else the dataset's parent if that is.
std::vector<fs::path> scratch_places(const fs::path& dataset) {
  std::error_code error;
  const fs::path real = fs::canonical(dataset, error);
  std::vector<fs::path> places;
  if (const std::optional<fs::path> cache = synthetic::preferred_cache()) {
    places.push_back(fs::weakly_canonical(*cache, error));
  }
  if (share_storage(real.parent_path(), real)) {
    places.push_back(real.parent_path());
  }
  places.push_back(fs::weakly_canonical(fs::temp_directory_path(error), error));
  std::erase_if(places, [&real](const fs::path& place) {
    return std::ranges::mismatch(real, place).in1 == real.end() ||
           !synthetic::make_writable_folder(place);
  });
  std::ranges::stable_partition(
      places, [&real](const fs::path& place) { return share_storage(place, real); });
  return places;
}

// The file or folder that stands for a dataset, which may be a glob.
fs::path place_of(const PrepareSource& source) {
  return folder_of_pattern(source.path).value_or(source.path);
}

std::vector<std::string> prepare_options(const PrepareSource& source, const DataChange& change) {
  std::vector<std::string> words;
  if (change.shorter_side > 0) {
    words = {"--size", std::to_string(change.shorter_side)};
  }
  if (change.baseline) {
    words.emplace_back("--baseline");
  }
  // A copy is packed as its source is, so that a trial changes one thing.
  if (change.packed || source.format == "tar" || source.format == "lmdb") {
    words.insert(words.end(), {"--format", change.packed ? "tar" : source.format});
  }
  for (const auto& [key, value] : source.settings) {
    words.insert(words.end(), {"--set", fmt::format("disk_read.{}={}", key, value)});
  }
  return words;
}

}  // namespace

PrepareSource::PrepareSource(const PointSpec& spec, const Analysis& analysis)
    : path(spec.environment.dataset_path),
      format(analysis.stages.front().record.fact("dataset_format")) {
  const StageSpec& source = spec.stages.front();
  for (const auto& [key, value] : source.params) {
    if (source.stage == "disk_read" && key != "cache") {
      settings[key] = to_text(value);
    }
  }
}

Samples::~Samples() {
  if (std::error_code ignored; !scratch_.empty()) {
    fs::remove_all(scratch_, ignored);
  }
}

const fs::path& Samples::scratch() {
  for (const fs::path& place :
       scratch_.empty() ? scratch_places(place_of(source_)) : std::vector<fs::path>{}) {
    remove_abandoned_scratch(place);
    std::string name = (place / kScratchPrefix).string() + "XXXXXX";
    if (mkdtemp(name.data()) != nullptr) {
      scratch_ = name;
      // Under its real name only once it is locked, or another run could take it for abandoned.
      lock_ = FileDescriptor(open((scratch_ / "new").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
      if (flock(lock_.get(), LOCK_EX) == 0) {
        rename((scratch_ / "new").c_str(), (scratch_ / "lock").c_str());
      }
      other_storage_ = !share_storage(scratch_, place_of(source_));
      break;
    }
  }
  if (scratch_.empty()) {
    throw Error(ErrorKind::failed,
                "there is no folder to write a sample to. Set FUNNEL_CACHE_DIR.");
  }
  return scratch_;
}

const Sample& Samples::get(const DataChange& change) {
  constexpr const char* kImages = "256";
  constexpr double kMostSeconds = 600;
  if (made_.contains(change)) {
    return made_.at(change);
  }
  const fs::path folder = scratch() / std::to_string(made_.size());
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  // A trial reads no annotations.
  std::vector<std::string> command{this_program(), "prepare",    source_.path, folder,  "--limit",
                                   kImages,        "--unscaled", "*",          "--json"};
  std::ranges::move(prepare_options(source_, change), std::back_inserter(command));
  const Finished finished = run_until(wall_seconds() + kMostSeconds, command);
  const Json made = Json::parse(finished.output, nullptr, false);
  if (finished.status != 0 || !made.is_object() || made.value("written_source_bytes", 0.0) == 0) {
    throw Error(ErrorKind::failed, "no sample could be made: " + finished.complaint());
  }
  const double scale = made.value("source_bytes", 0.0) / made.value("written_source_bytes", 1.0);
  return made_[change] = {folder, made.value("written_bytes", 0.0) * scale,
                          made.value("seconds", 0.0) * scale, made.value("resized", 0) > 0};
}

std::string prepared_name(const PrepareSource& source, const DataChange& change) {
  fs::path plain = (place_of(source) / "").parent_path();
  if (std::error_code ignored; fs::is_regular_file(plain, ignored)) {
    plain.replace_extension();
  }
  return plain.string() + (change.shorter_side > 0 ? fmt::format("-{}", change.shorter_side) : "") +
         (change.baseline ? "-baseline" : "") + (change.packed ? "-shards" : "");
}

std::string prepare_command_text(const PrepareSource& source, const DataChange& change) {
  std::string text = fmt::format("funnel prepare {} {}", shell_word(source.path),
                                 shell_word(prepared_name(source, change)));
  for (const std::string& word : prepare_options(source, change)) {
    text += ' ' + shell_word(word);
  }
  return text;
}

}  // namespace funnel::advise
