#include "prepare/report.hpp"

#include <fmt/core.h>

#include <set>
#include <unordered_map>

#include "base/json_writing.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "prepare/label_list.hpp"

namespace funnel::prepare {

namespace {

constexpr std::size_t kMostSkippedShown = 10;

std::string many(std::uint64_t count, std::string_view noun) {
  return counted(static_cast<double>(count), noun);
}

std::string cautions(const Report& report, const Request& request) {
  std::string text;
  if (report.other_files > 0) {
    text += wrapped(fmt::format("Copied {} unchanged.", many(report.other_files, "other file")));
  }
  if (report.annotations > 0) {
    text += wrapped(printable(fmt::format(
        "Scaled {} of annotations, such as {}. The originals do not fit the resized images.",
        many(report.annotations, "file"),
        (request.destination / report.first_annotation).string())));
  }
  if (report.has_label_list) {
    text += wrapped(fmt::format("{} lists the images and their labels.",
                                (request.destination / kLabelListName).string()));
  }
  if (report.masks > 0 && request.size > 0) {
    text += wrapped(fmt::format(
        "Took {}, such as {}, to be resized by nearest neighbour.{}", many(report.masks, "mask"),
        report.first_mask,
        request.masks.is_set() ? "" : " If those are photos, give --no-default-masks."));
  }
  if (report.simplified > 0) {
    text +=
        wrapped(fmt::format("{} kept only the first frame.", many(report.simplified, "animation")));
  }
  if (request.packs() && report.nested && !report.classes.empty()) {
    text += wrapped(fmt::format(
        "The labels are the top-level folders, such as {}, and their images are shuffled "
        "together. If those are splits and not classes, prepare each one by itself.",
        in_quotes(report.classes.front())));
  }
  if (!request.packs() && report.complete && !report.absent_classes.empty()) {
    text += wrapped(
        fmt::format("{}, such as {}, got no image, so a loader may number the classes differently.",
                    many(report.absent_classes.size(), "class folder"),
                    in_quotes(report.absent_classes.front())));
  }
  return text;
}

}  // namespace

void Report::count(const Source& source, const std::vector<Record>& records) {
  source_images = source.images().size();
  std::unordered_map<std::string_view, const SourceFile*> images;
  for (const SourceFile& image : source.images()) {
    source_bytes += image.bytes;
    images.emplace(image.name, &image);
  }
  const auto count_masks = [this](const std::string& name, std::uint64_t count) {
    masks += count;
    first_mask = count > 0 && first_mask.empty() ? name : first_mask;
  };
  written = records.size();
  std::set<std::string> absent(source.classes().begin(), source.classes().end());
  for (const Record& record : records) {
    written_source_bytes += record.source.bytes;
    written_bytes += record.bytes;
    resized += record.resized ? 1 : 0;
    simplified += record.simplified ? 1 : 0;
    count_masks(record.name, record.found_masks);
    if (const auto image = images.find(record.name); image != images.end()) {
      count_masks(record.name, image->second->is_mask ? 1 : 0);
      for (const SourceFile& companion : image->second->companions) {
        count_masks(companion.name, companion.is_mask ? 1 : 0);
      }
    }
    nested = nested || record.name.find('/') != record.name.rfind('/');
    absent.erase(top_folder_of(record.name));
  }
  classes = source.classes();
  absent_classes.assign(absent.begin(), absent.end());
}

std::string skipped_text(const std::vector<Skipped>& skipped) {
  std::string text;
  for (const Skipped& one : skipped) {
    text += printable(one.path + ": " + one.reason) + '\n';
  }
  return text;
}

std::string report_text(const Report& report, const Request& request) {
  std::string text = printable(fmt::format("{} holds {} of {}.\n", request.destination.string(),
                                           with_commas(static_cast<double>(report.written)),
                                           many(report.source_images, "image")));
  text += fmt::format("Size: {}, from {} in the source; {} resized.\n",
                      bytes_text(static_cast<double>(report.written_bytes)),
                      bytes_text(static_cast<double>(report.written_source_bytes)),
                      many(report.resized, "image"));
  text += fmt::format(
      "This run wrote {} in {:.1f} s{}.\n", many(report.written_now, "image"), report.seconds,
      request.baseline
          ? ", and made " + many(report.made_baseline, "progressive JPEG") + " baseline"
          : "");
  text += cautions(report, request);
  if (!report.skipped.empty()) {
    text += fmt::format("Skipped {}:\n", many(report.skipped.size(), "file"));
    for (std::size_t i = 0; i < std::min(report.skipped.size(), kMostSkippedShown); ++i) {
      text += "  " + skipped_text({report.skipped[i]});
    }
    if (report.skipped.size() > kMostSkippedShown) {
      text +=
          printable("All are listed in " + (request.destination / kSkippedName).string() + '\n');
    }
  }
  return text;
}

std::string report_json(const Report& report, const Request& request) {
  const auto entry = [](const Skipped& one) {
    return Json{{"path", one.path}, {"reason", one.reason}};
  };
  const auto warning = [](const Warning& one) {
    return Json{{"id", one.id}, {"message", one.message}};
  };
  return dump({{"destination", request.destination.string()},
               {"format", request.format},
               {"size", null_if_unknown(request.size)},
               {"threads", request.workers},
               {"complete", report.complete},
               {"source_images", report.source_images},
               {"source_bytes", report.source_bytes},
               {"written", report.written},
               {"already_written", report.written - report.written_now},
               {"written_source_bytes", report.written_source_bytes},
               {"written_bytes", report.written_bytes},
               {"resized", report.resized},
               {"simplified", report.simplified},
               {"masks", report.masks},
               {"made_baseline", report.made_baseline},
               {"other_files", report.other_files},
               {"annotations", report.annotations},
               {"seconds", rounded(report.seconds)},
               {"classes", report.classes},
               {"warnings", array_of(report.warnings, warning)},
               {"skipped", array_of(report.skipped, entry)}},
              2) +
         '\n';
}

}  // namespace funnel::prepare
