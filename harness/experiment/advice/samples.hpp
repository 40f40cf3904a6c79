// Prepared samples of a dataset, in a scratch folder that goes with this object.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "base/files.hpp"
#include "core/analysis/analysis.hpp"
#include "core/spec/point_spec.hpp"
#include "experiment/advice/change.hpp"

namespace funnel::advise {

// A dataset, as funnel prepare must be told of it.
struct PrepareSource {
  PrepareSource(const PointSpec& spec, const Analysis& analysis);

  std::filesystem::path path;
  // As disk_read names it. Empty for another source.
  std::string format;
  // Those that say which files are read. They do not apply to a copy.
  std::map<std::string, std::string> settings;
};

struct Sample {
  std::filesystem::path folder;
  // Extrapolated to the whole dataset.
  double whole_bytes = 0;
  double whole_seconds = 0;
  bool any_resized = false;
};

class Samples {
 public:
  explicit Samples(PrepareSource source) : source_(std::move(source)) {}
  ~Samples();
  Samples(const Samples&) = delete;
  Samples& operator=(const Samples&) = delete;

  // Made by funnel prepare, once. Throws an Error with its complaint.
  const Sample& get(const DataChange& change);
  [[nodiscard]] const PrepareSource& source() const { return source_; }
  [[nodiscard]] bool is_on_other_storage() const { return other_storage_; }

 private:
  const std::filesystem::path& scratch();

  PrepareSource source_;
  std::filesystem::path scratch_;
  FileDescriptor lock_;
  bool other_storage_ = false;
  std::map<DataChange, Sample> made_;
};

// "funnel prepare SOURCE DEST --size 152", for the whole dataset.
std::string prepare_command_text(const PrepareSource& source, const DataChange& change);
// The DEST of that command.
std::string prepared_name(const PrepareSource& source, const DataChange& change);

}  // namespace funnel::advise
