#include "commands/report/command.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "base/console.hpp"
#include "base/error.hpp"
#include "base/json_writing.hpp"
#include "base/text.hpp"
#include "experiment/compare/prices.hpp"
#include "results/file/json_file.hpp"
#include "results/file/secrets.hpp"
#include "views/compare/comparison_view.hpp"
#include "views/report/report.hpp"
#include "views/report/report_kinds.hpp"
#include "views/trace/traces_view.hpp"
#include "views/watch/charts.hpp"
#include "views/watch/verdict_view.hpp"

namespace funnel {

namespace {

constexpr const char* kReportEndings = ".html, .md, .csv or .svg";

std::string report_format(const std::string& output) {
  const std::string ending = lower_case(std::filesystem::path(output).extension());
  if (ending != ".html" && ending != ".md" && ending != ".csv" && ending != ".svg") {
    reject(fmt::format("cannot tell a report's format from {}: end its name with {}.", output,
                       kReportEndings));
  }
  return ending.substr(1);
}

std::string page_of(const reporting::Section& document, const std::string& format) {
  return format == "md" ? reporting::markdown_of(document) : reporting::html_of(document);
}

void save_report(const ReportOptions& options, OutputFile& output, const std::string& content,
                 const Json& written) {
  output.save(content);
  const std::string name = output.path().string();
  Json json{{"output", name}};
  json.update(written);
  print(options.json ? dump(json, 2) + '\n' : printable("Wrote " + name + '\n'));
}

std::string report_content(const Outcome& outcome, const std::string& format) {
  if (format == "csv") {
    return reporting::csv_of(outcome);
  }
  if (format == "svg") {
    if (outcome.sides.size() > 1) {
      reject("an .svg holds one result's funnel. Give one result, or write an .html report.");
    }
    return reporting::svg_of(reporting::lone_funnel(outcome.sides.front()));
  }
  return page_of(reporting::document_of(outcome), format);
}

Json reported_side(const Side& side) {
  const auto failed = std::ranges::count_if(
      side.points, [](const PooledPoint& point) { return point.error.has_value(); });
  return {{"label", side.label}, {"points", side.points.size()}, {"failed_points", failed}};
}

// False unless the one file given is what funnel watch saves.
bool report_on_watch(const ReportOptions& options, OutputFile& output, const std::string& format) {
  const std::string& file = options.files.front();
  if (options.files.size() > 1 || !is_watch_file(file)) {
    return false;
  }
  if (format == "svg") {
    reject(
        "an .svg holds a result's funnel. For what funnel watch saved, write .html, .md or .csv.");
  }
  Json document = read_json_file(file);
  remove_secrets_from_recording(document);
  const Field root(document, file);
  save_report(options, output,
              format == "csv" ? reporting::watch_csv(root)
                              : page_of(reporting::watch_document(root), format),
              {{"format", format}, {"results", Json::array()}, {"caveats", Json::array()}});
  return true;
}

void report_on_traces(const ReportOptions& options) {
  const std::string format = options.output ? report_format(*options.output) : "";
  if (format == "csv" || format == "svg") {
    reject("a trace's report is .html or .md. --json prints its figures.");
  }
  std::optional<OutputFile> output;
  if (options.output) {
    output.emplace(*options.output, reporting::report_kind(format));
  }
  const std::vector<ExplainedTrace> traces = explain_traces(options.files);
  const reporting::Section document = reporting::traces_document(traces);
  Json json = reporting::traces_json(traces, nullptr);
  if (output) {
    json["format"] = format;
    save_report(options, *output, page_of(document, format), json);
  } else {
    print(options.json ? dump(json, 2) + '\n'
                       : text_of(document, Style::for_descriptor(STDOUT_FILENO)));
  }
}

}  // namespace

int report_command(const ReportOptions& options) {
  if (options.files.empty()) {
    reject("report needs a result, as in: funnel report RESULT.json -o report.html");
  }
  if (are_traces(options.files, options.prices)) {
    report_on_traces(options);
    return 0;
  }
  if (!options.output) {
    reject(fmt::format(
        "report needs -o FILE, with a name that ends in {}. Only a trace of PyTorch's profiler "
        "needs none, and {} is no trace.",
        kReportEndings, options.files.front()));
  }
  const std::string format = report_format(*options.output);
  OutputFile output(*options.output, reporting::report_kind(format));
  if (report_on_watch(options, output, format)) {
    return 0;
  }
  std::vector<Side> sides = sides_of(load_results(options.files));
  apply_prices(sides, options.prices);
  const Outcome outcome = outcome_of(sides, std::nullopt);
  const std::string content = report_content(outcome, format);

  tell(caveats_text(outcome, Style::for_descriptor(STDERR_FILENO)));
  const Json written{{"format", format},
                     {"results", array_of(sides, reported_side)},
                     {"caveats", messages_json(outcome.caveats)}};
  save_report(options, output, content, written);
  return 0;
}

}  // namespace funnel
