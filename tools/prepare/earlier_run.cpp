#include "prepare/earlier_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "prepare/label_list.hpp"
#include "prepare/other_files.hpp"

namespace funnel::prepare {

namespace {

constexpr const char* kOutOfReach = "cannot reach it; its earlier copy is kept";

[[noreturn]] void refuse_copy(const Request& request, const std::string& name, const char* why) {
  reject(fmt::format("{} already holds {}, {}. Choose a new destination{}.",
                     request.destination.string(), name, why,
                     request.packs() ? "" : ", or delete that copy"));
}

// The first release kept no checksums. An image that it listed is taken for its own if it has the
// listed size and is no newer than the journal, and another file if it has its source's size and
// time.
void adopt_first_releases_files(const std::vector<Record>& records, const Source& source,
                                const Request& request, Destination& destination,
                                Checksums& checksums) {
  const std::int64_t last_run = destination.stamp_of(kJournalName).value_or(Stamp{}).modified_ns;
  for (const Record& record : records) {
    const std::optional<Stamp> copy =
        request.packs() ? std::nullopt : destination.stamp_of(record.name);
    if (copy && (copy->bytes == record.bytes || copy->bytes == 0) &&
        copy->modified_ns <= last_run) {
      checksums.adopt(record.name, *copy);
    }
  }
  for (const SourceFile& file : source.other_files()) {
    if (is_copied(file, source, destination)) {
      checksums.adopt(file.name, *destination.stamp_of(file.name));
    }
  }
}

// Copies that the journal does not list are held to the same rule as those that it does.
void check_other_copies(const Source& source, const Request& request,
                        const std::vector<Record>& records, const Files& annotations,
                        const Store& store, const Checksums& checksums,
                        std::vector<Skipped>& out_of_reach) {
  std::unordered_set<std::string_view> known;
  for (const std::vector<SourceFile>* files : {&source.images(), &source.other_files()}) {
    for (const SourceFile& file : *files) {
      known.insert(file.name);
    }
  }
  for (const Record& record : records) {
    known.insert(record.name);
  }
  for (const SourceFile* file : annotations) {
    known.insert(file->name);
  }
  if (needs_label_list(source, request)) {
    known.insert(kLabelListName);
  }
  for (const std::string& name : checksums.names()) {
    if (known.contains(name) || store.reserves(name) || !checksums.is_intact(name)) {
      continue;
    }
    if (!source.is_out_of_reach(name)) {
      refuse_copy({.destination = request.destination, .format = "files"}, name,
                  "which has left the source");
    }
    out_of_reach.push_back({source.root() / name, kOutOfReach});
  }
}

// Why a copy no longer stands for its source, or null.
const char* why_outdated(const Record& record, const SourceFile& image, const Source& source,
                         const Request& request, bool may_be_blended) {
  // An LMDB's labels are inside its records.
  if (request.packs() && source.format() != Source::Format::lmdb && image.label != record.label) {
    return "whose label has changed in the source";
  }
  if (source.stamp_of(image).value_or(record.source) != record.source) {
    return "which has changed in the source since";
  }
  return image.is_mask && record.resized && may_be_blended
             ? "a mask that an earlier version of Funnel blended"
             : nullptr;
}

using ImagesByName = std::unordered_map<std::string_view, const SourceFile*>;

// Releases before the third turned, blended or simplified some images. Gives the names of those,
// and of any whose source cannot be read now. The others' records get what they lack.
std::unordered_set<std::string> review_old_records(std::vector<Record>& records,
                                                   const ImagesByName& selected,
                                                   const Review& review) {
  std::vector<Record*> old;
  Files images;
  for (Record& record : records) {
    if (record.source_size.width == 0 && selected.contains(record.name)) {
      old.push_back(&record);
      images.push_back(selected.at(record.name));
    }
  }
  std::unordered_set<std::string> unlike;
  const std::vector<Outcome::Facts> facts = review(images);
  for (std::size_t index = 0; index < old.size(); ++index) {
    if (facts[index].as_in_earlier_releases && !old[index]->simplified) {
      old[index]->source_size = facts[index].source_size;
    } else {
      unlike.insert(old[index]->name);
    }
  }
  return unlike;
}

}  // namespace

Remaining continue_earlier_run(const Files& selected, const Files& annotations,
                               const Source& source, const Request& request,
                               Destination& destination, Store& store, Journal& journal,
                               Checksums& checksums, const Review& review) {
  std::vector<Record> records = journal.read();
  const bool has_checksums = checksums.read();
  if (!has_checksums) {
    adopt_first_releases_files(records, source, request, destination, checksums);
  }
  store.verify(records);

  ImagesByName left;
  for (const SourceFile* image : selected) {
    left.emplace(image->name, image);
  }
  const std::unordered_set<std::string> of_old_kind =
      request.size > 0 ? review_old_records(records, left, review)
                       : std::unordered_set<std::string>();
  Remaining remaining{.images = selected};
  for (Record& record : records) {
    throw_if_interrupted();
    const auto found = left.find(record.name);
    if (found == left.end()) {
      if (!source.is_out_of_reach(record.name)) {
        refuse_copy(request, record.name,
                    "which has left the source or is not within this --limit");
      }
      remaining.out_of_reach.push_back({source.root() / record.name, kOutOfReach});
      continue;
    }
    const SourceFile& image = *found->second;
    const bool may_be_blended =
        request.packs() ? !has_checksums : !checksums.has_checksum(record.name);
    const char* why = why_outdated(record, image, source, request, may_be_blended);
    if (why == nullptr && of_old_kind.contains(record.name) && source.stamp_of(image)) {
      why =
          "which an earlier version of Funnel turned, blended or simplified, or whose annotations "
          "it left unscaled";
    }
    if (why == nullptr) {
      if (!source.stamp_of(image)) {
        remaining.out_of_reach.push_back({source.path_of(image), kOutOfReach});
      }
      left.erase(found);
    } else if (request.packs()) {
      refuse_copy(request, record.name, why);
    } else {
      // So it stays outdated even if the source is put back after its replacement and a kill.
      record.source.modified_ns = -1;
    }
  }
  check_other_copies(source, request, records, annotations, store, checksums,
                     remaining.out_of_reach);

  destination.mark_as_current();
  remaining.warnings = store.set_damage_aside();
  checksums.restart();
  journal.restart(std::move(records));
  std::erase_if(remaining.images,
                [&](const SourceFile* image) { return !left.contains(image->name); });
  return remaining;
}

}  // namespace funnel::prepare
