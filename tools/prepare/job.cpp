#include "prepare/job.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/progress.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "prepare/annotations/annotations.hpp"
#include "prepare/converter.hpp"
#include "prepare/earlier_run.hpp"
#include "prepare/estimate.hpp"
#include "prepare/image_progress.hpp"
#include "prepare/label_list.hpp"
#include "prepare/other_files.hpp"

namespace funnel::prepare {

namespace {

using Status = Outcome::Status;

constexpr const char* kClassesName = ".funnel-prepare.classes";

class Job {
 public:
  explicit Job(const Request& request)
      : request_(request),
        source_(request),
        destination_(request, source_),
        journal_(destination_),
        checksums_(destination_),
        store_(request.format == "tar"    ? make_tar_store(destination_, journal_, checksums_,
                                                           request.shard_size, packs_samples())
               : request.format == "lmdb" ? make_lmdb_store(destination_, journal_)
                                          : make_file_store(destination_, journal_, checksums_)),
        converter_(request),
        annotations_(source_, request, journal_.read()),
        report_{.skipped = source_.unreadable(), .warnings = source_.warnings()} {}

  Report run() {
    Files images = select_images(source_, request_);
    Files others = select_other_files(source_, request_, images, annotations_);
    std::ranges::copy(annotations_.warnings(), std::back_inserter(report_.warnings));
    if (destination_.was_started()) {
      destination_.claim();
      Remaining remaining = continue_earlier_run(
          images, annotations_.files(), source_, request_, destination_, *store_, journal_,
          checksums_,
          [this](const Files& old) { return try_out(old, request_.workers, Purpose::kReview); });
      std::ranges::move(remaining.warnings, std::back_inserter(report_.warnings));
      images = std::move(remaining.images);
      std::ranges::move(remaining.out_of_reach, std::back_inserter(report_.skipped));
      report_.other_files = std::erase_if(others, [this](const SourceFile* file) {
        return !store_->reserves(file->name) && is_copied(*file, source_, destination_) &&
               checksums_.is_intact(file->name);
      });
    }
    warn();
    const Estimate estimate = announce(images, others);
    if (!destination_.was_started()) {
      destination_.claim();
      checksums_.restart();
      journal_.restart({});
    }
    try {
      write(images, others, estimate);
    } catch (const Error& error) {
      destination_.remove_unfinished_files();
      if (error.kind() == ErrorKind::failed) {
        throw Error(error.kind(), std::string(error.what()) +
                                      ". Nothing is half written, and the same command continues.");
      }
      if (error.kind() != ErrorKind::interrupted) {
        throw;
      }
    }
    report_.count(source_, journal_.records());
    return report_;
  }

 private:
  enum class Purpose : std::uint8_t { kWrite, kEstimate, kReview };

  [[nodiscard]] bool packs_samples() const {
    return source_.format() == Source::Format::tar && request_.format == "tar";
  }

  // An image and its companions, as the members of a shard.
  std::string sample_of(const SourceFile& image, const std::string& converted,
                        Outcome::Facts& facts) {
    std::string members = tar_member(image.name, converted);
    for (const SourceFile& companion : image.companions) {
      std::string content = source_.read(companion).bytes;
      if (disk::has_image_extension(companion.name)) {
        Converted made = converter_.convert(std::move(content), companion.is_mask);
        content = std::move(made.file);
        facts.found_masks += made.found_mask ? 1 : 0;
        facts.as_in_earlier_releases = facts.as_in_earlier_releases && made.as_in_earlier_releases;
      } else if (facts.resized && annotations_.scales(companion)) {
        content = annotations_.scaled(companion, facts.source_size);
        facts.as_in_earlier_releases = false;
      }
      members += tar_member(companion.name, content);
    }
    return members;
  }

  void write_file(const std::string& name, std::string_view content, bool is_image) {
    NewFile file(destination_, name);
    file.append(content);
    checksums_.publish(file, name, is_image);
  }

  // In a worker. Only an image for a shard or an LMDB goes back to the parent.
  Outcome convert(const SourceFile& image, Purpose purpose) {
    // Known of an image whose copy was edited, and its annotations are scaled by it.
    image::Size size_of_kept{};
    try {
      Content content = source_.read(image);
      Converted made =
          converter_.convert(std::move(content.bytes), image.is_mask, purpose != Purpose::kReview);
      Outcome outcome{{.resized = made.resized,
                       .simplified = made.simplified,
                       .made_baseline = made.made_baseline,
                       .as_in_earlier_releases = made.as_in_earlier_releases,
                       .found_masks = made.found_mask ? 1U : 0U,
                       .source_size = made.source_size,
                       .source = content.stamp,
                       .label = content.label,
                       .bytes = made.file.size()}};
      if (packs_samples()) {
        made.file = sample_of(image, made.file, outcome.facts);
      }
      if (purpose == Purpose::kWrite && request_.packs()) {
        outcome.content = std::move(made.file);
      } else if (purpose == Purpose::kWrite) {
        size_of_kept = destination_.stamp_of(image.name) ? made.source_size : image::Size{};
        write_file(image.name, made.file, true);
      }
      return outcome;
    } catch (const Error& error) {
      return {{.status = Status::kFailed}, error.what()};
    } catch (const std::bad_alloc&) {
      return {{.status = Status::kSkipped}, "not enough memory to convert it"};
    } catch (const std::exception& error) {
      return {{.status = Status::kSkipped, .source_size = size_of_kept}, error.what()};
    }
  }

  std::vector<Outcome::Facts> try_out(const Files& images, std::size_t workers, Purpose purpose) {
    std::vector<Outcome::Facts> facts;
    Workers(workers, [&](std::size_t task) {
      return convert(*images[task], purpose);
    }).run(images.size(), [&](std::size_t, Outcome& one) { facts.push_back(one.facts); }, [] {});
    throw_if_interrupted();
    return facts;
  }

  // Before anything is written, so that the user can still stop.
  void warn() {
    for (const Warning& warning : report_.warnings) {
      write_all(
          STDERR_FILENO,
          wrapped(printable(fmt::format("Warning ({}): {}", warning.id, warning.message)), 0, 2));
    }
  }

  void skip(const SourceFile& file, const std::string& reason) {
    report_.skipped.push_back(
        {source_.path_of(file),
         reason + (checksums_.is_intact(file.name) ? "; its earlier copy is kept" : "")});
  }

  Estimate announce(const Files& images, const Files& others) {
    const std::vector<Outcome::Facts> facts =
        try_out(spread_evenly(images, sample_size(images.size())), sample_workers(request_),
                Purpose::kEstimate);
    const Estimate estimate = estimate_run(request_, facts, images, others);
    const double available = estimate.free_bytes.value_or(estimate.bytes);
    if (estimate.least_bytes > available) {
      reject(fmt::format("the output needs about {}, and the disk of {} has {} free",
                         bytes_text(estimate.bytes), destination_.root().string(),
                         bytes_text(available)));
    }
    if (!images.empty()) {
      write_all(
          STDERR_FILENO,
          wrapped(fmt::format("{} to write, on {}. Estimate: {} and {}{}.{}",
                              counted(static_cast<double>(images.size()), "image"),
                              counted(static_cast<double>(request_.workers), "worker"),
                              wait_text(estimate.seconds), bytes_text(estimate.bytes),
                              estimate.free_bytes ? ", of " + bytes_text(available) + " free" : "",
                              estimate.bytes > available ? " It may not fit." : "")));
    }
    return estimate;
  }

  void write(const Files& images, const Files& others, const Estimate& estimate) {
    if (request_.packs() && !source_.classes().empty()) {
      destination_.write_own(kClassesName, join(source_.classes(), "\n") + '\n');
    }
    if (!images.empty()) {
      const double start = wall_seconds();
      write_images(images, estimate);
      store_->flush();
      report_.seconds = wall_seconds() - start;
    }
    // A worker that died may have left one.
    destination_.remove_unfinished_files();
    throw_if_interrupted();
    write_annotations();
    copy_others(others);
    write_label_list();
    std::ranges::sort(report_.skipped, {}, &Skipped::path);
    if (report_.skipped.empty()) {
      unlink((destination_.root() / kSkippedName).c_str());
    } else {
      destination_.write_own(kSkippedName, skipped_text(report_.skipped));
    }
    report_.complete = true;
  }

  void write_images(const Files& images, const Estimate& estimate) {
    ImageProgress progress(images.size(), estimate.seconds);
    const auto take = [&](std::size_t task, Outcome& outcome) {
      const SourceFile& image = *images[task];
      const Outcome::Facts& facts = outcome.facts;
      if (facts.status == Status::kFailed) {
        throw Error(ErrorKind::failed, outcome.content);
      }
      if (facts.status == Status::kSkipped) {
        skip(image, outcome.content);
        if (facts.source_size.width > 0) {
          sizes_[image.name] = facts.source_size;
          ++report_.changed_copies;
        }
      } else {
        store_->add({.name = image.name,
                     .source = facts.source,
                     .label = facts.label,
                     .bytes = facts.bytes,
                     .resized = facts.resized,
                     .simplified = facts.simplified,
                     .source_size = facts.source_size,
                     .found_masks = facts.found_masks},
                    outcome.content);
        ++report_.written_now;
        report_.made_baseline += facts.made_baseline ? 1 : 0;
      }
      progress.count_one();
    };
    Workers(request_.workers, [&](std::size_t task) {
      return convert(*images[task], Purpose::kWrite);
    }).run(images.size(), take, [&] { progress.tick(); });
  }

  // Every run writes them anew, since they follow which images are there.
  void write_annotations() {
    for (const Record& record : journal_.records()) {
      if (record.source_size.width > 0) {
        sizes_.emplace(record.name, record.source_size);
      }
    }
    for (const SourceFile* file : annotations_.files()) {
      throw_if_interrupted();
      try {
        if (const std::optional<std::string> text = annotations_.scaled(*file, sizes_)) {
          write_file(file->name, *text, false);
          report_.first_annotation =
              report_.annotations++ == 0 ? file->name : report_.first_annotation;
        }
      } catch (const Skip& reason) {
        skip(*file, reason.what());
      }
    }
  }

  void copy_others(const Files& others) {
    for (const SourceFile* file : others) {
      // A class whose chosen images were all bad must not come to exist for its other files.
      const std::string top = top_folder_of(file->name);
      if (request_.limit > 0 && std::ranges::binary_search(source_.classes(), top) &&
          !request_.packs() && !fs::exists(destination_.root() / top)) {
        continue;
      }
      try {
        if (store_->reserves(file->name) ||
            (file->name == kLabelListName && needs_label_list(source_, request_))) {
          throw Skip("its copy would be taken for part of the output");
        }
        copy_other_file(*file, source_, destination_, checksums_);
        ++report_.other_files;
      } catch (const Skip& reason) {
        skip(*file, reason.what());
      }
    }
  }

  void write_label_list() {
    try {
      if (needs_label_list(source_, request_)) {
        write_file(kLabelListName, label_list_text(source_, journal_.records()), false);
        report_.has_label_list = true;
      }
    } catch (const Skip& reason) {
      report_.skipped.push_back({destination_.root() / kLabelListName, reason.what()});
    }
  }

  const Request& request_;
  Source source_;
  Destination destination_;
  Journal journal_;
  Checksums checksums_;
  std::unique_ptr<Store> store_;
  Converter converter_;
  Annotations annotations_;
  SourceSizes sizes_;
  Report report_;
};

}  // namespace

Report run_job(const Request& request) { return Job(request).run(); }

}  // namespace funnel::prepare
