#include "gpu_check/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace funnel::gpu_check {

namespace {

std::size_t count(const Report& report, Outcome outcome) {
  std::size_t total = 0;
  for (const Section& section : report.sections) {
    total += std::ranges::count(section.rows, outcome, &Row::outcome);
  }
  return total;
}

// Rows that have the same note share its number.
std::string note_mark(const std::string& note, std::vector<std::string>& notes) {
  if (note.empty()) {
    return "";
  }
  const auto index = static_cast<std::size_t>(std::ranges::find(notes, note) - notes.begin());
  if (index == notes.size()) {
    notes.push_back(note);
  }
  return fmt::format(" [{}]", index + 1);
}

Cells cells_of(const Row& row, std::vector<std::string>& notes) {
  constexpr std::array kOutcomes{"ok", "FAILED", "skipped", "NOT RUN"};
  // Rounded down, so that a miss never reads as the target.
  const std::string ratio = row.ratio ? fmt::format("{:.0f}%", std::floor(*row.ratio * 100)) : "";
  return {"  " + row.name, row.measured, row.reference, ratio,
          kOutcomes.at(static_cast<std::size_t>(row.outcome)) + note_mark(row.note, notes)};
}

}  // namespace

bool Gpu::is_test_double() const { return name.find("test double") != std::string::npos; }

std::vector<Section> without_rates(std::vector<Section> sections) {
  for (Section& section : sections) {
    if (section.reference.empty()) {
      continue;
    }
    for (Row& row : section.rows) {
      row = row.ratio ? Row{row.name, Outcome::skipped, "It ran, but a test double has no speed."}
                      : Row{row.name, row.outcome, row.note};
    }
  }
  return sections;
}

bool Report::passed() const {
  return count(*this, Outcome::passed) > 0 && count(*this, Outcome::failed) == 0 &&
         count(*this, Outcome::not_run) == 0;
}

std::string report_text(const Report& report) {
  std::vector<Cells> rows;
  std::vector<std::string> notes;
  for (const Section& section : report.sections) {
    if (section.rows.empty()) {
      continue;
    }
    rows.emplace_back();
    rows.push_back(
        section.reference.empty()
            ? Cells{section.title}
            : Cells{section.title, "Funnel", section.reference,
                    section.ratios.empty() ? ">=" + percent_text(kTargetRatio) : section.ratios});
    for (const Row& row : section.rows) {
      rows.push_back(cells_of(row, notes));
    }
  }

  std::string text = wrapped(fmt::format("Device: {}; compute capability {:.1f}; driver {}",
                                         report.gpu.name, report.gpu.capability, report.gpu.driver),
                             0, 2);
  if (!report.libraries.empty()) {
    text += wrapped("Libraries: " + join(report.libraries, "; "), 0, 2);
  }
  for (const std::string& line : table(rows, "lrrrl")) {
    // The table's own indent would not leave room for the longest names.
    text += line.substr(std::min<std::size_t>(line.size(), 2)) + '\n';
  }
  text += '\n';
  for (std::size_t index = 0; index < notes.size(); ++index) {
    text += wrapped(fmt::format("[{}] {}", index + 1, notes[index]), 0, 4);
  }
  for (const std::string& warning : report.warnings) {
    text += wrapped("Warning: " + warning, 0, 2);
  }
  return text + fmt::format("{}{}: {} ok, {} failed, {} skipped and {} not run, in {:.0f} s.\n",
                            report.passed() ? "Passed" : "Failed",
                            report.gpu.is_test_double() ? " on a test double, not a GPU" : "",
                            count(report, Outcome::passed), count(report, Outcome::failed),
                            count(report, Outcome::skipped), count(report, Outcome::not_run),
                            report.seconds);
}

Json report_json(const Report& report) {
  constexpr std::array kOutcomes{"passed", "failed", "skipped", "not_run"};
  Json checks = Json::array();
  for (const Section& section : report.sections) {
    for (const Row& row : section.rows) {
      checks.push_back({{"section", section.title},
                        {"name", row.name},
                        {"outcome", kOutcomes.at(static_cast<std::size_t>(row.outcome))},
                        {"measured", row.measured},
                        {"reference", row.reference},
                        {"ratio", row.ratio},
                        {"note", row.note}});
    }
  }
  return {{"device", report.gpu.name},
          {"compute_capability", report.gpu.capability},
          {"driver", report.gpu.driver},
          {"test_double", report.gpu.is_test_double()},
          {"warnings", report.warnings},
          {"libraries", report.libraries},
          {"passed", report.passed()},
          {"seconds", report.seconds},
          {"checks", checks}};
}

}  // namespace funnel::gpu_check
