// What a run did, as text or JSON.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "prepare/journal.hpp"

namespace funnel::prepare {

struct Report {
  std::uint64_t source_images = 0;
  std::uint64_t source_bytes = 0;
  // These cover earlier runs too.
  std::uint64_t written = 0;
  std::uint64_t written_source_bytes = 0;
  std::uint64_t written_bytes = 0;
  std::uint64_t resized = 0;
  std::uint64_t simplified = 0;
  std::uint64_t masks = 0;
  std::string first_mask;
  // Whether some image lies in a folder inside a class folder.
  bool nested = false;
  std::uint64_t other_files = 0;
  // Files that were scaled.
  std::uint64_t annotations = 0;
  std::string first_annotation;
  // Images whose copies are not as prepare wrote them. They are among the skipped.
  std::uint64_t changed_copies = 0;

  std::uint64_t written_now = 0;
  std::uint64_t made_baseline = 0;
  double seconds = 0;
  bool complete = false;
  std::vector<std::string> classes;
  // Those without an image in the destination.
  std::vector<std::string> absent_classes;
  std::vector<Skipped> skipped;
  std::vector<Warning> warnings;
  bool has_label_list = false;

  void count(const Source& source, const std::vector<Record>& records);
};

inline constexpr const char* kSkippedName = ".funnel-prepare.skipped";

// A line for each.
std::string skipped_text(const std::vector<Skipped>& skipped);
std::string report_text(const Report& report, const Request& request);
std::string report_json(const Report& report, const Request& request);

}  // namespace funnel::prepare
