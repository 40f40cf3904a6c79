#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/json.hpp"
#include "fuzz/input_file.hpp"
#include "results/file/json_file.hpp"
#include "results/file/result_json.hpp"
#include "results/file/resumption.hpp"
#include "views/compare/comparison_view.hpp"
#include "views/report/report.hpp"
#include "views/sweep/summary.hpp"
#include "views/watch/charts.hpp"
#include "views/watch/verdict_view.hpp"

namespace funnel::fuzz {
namespace {

void write_pages(const reporting::Section& document) {
  require(!reporting::html_of(document).empty() && !reporting::markdown_of(document).empty(),
          "a report has content");
}

// What the reader lets through must be safe for all that compare and report do with it.
void show(std::vector<StoredResult> files) {
  const std::vector<Side> sides = sides_of(std::move(files));
  const Outcome outcome = outcome_of(sides, 5);
  if (sides.size() > 1) {
    require(!outcome_text(outcome, Style(false)).empty() && !outcome_json(outcome).empty(),
            "a comparison has content");
  }
  require(!reporting::csv_of(outcome).empty(), "a table has a header");
  write_pages(reporting::document_of(outcome));
}

// And for --resume, which saves and prints the stored points again.
void resume(const Result& result) {
  if (!result.plain_benchmarks && !result.advice && change_of_set_up(result, result).empty()) {
    require(!result_json(result).empty(), "a result has content");
    summary(result, Style(false));
    problems(result, Style(false));
  }
}

}  // namespace

bool try_result(std::string_view input) try {
  static test::TempDir folder;
  static InputFile input_file(folder);
  const std::string& file = input_file.holding(input);
  const Json document = read_json_file(file);
  if (is_watch_file(file)) {
    const Field root(document, file);
    write_pages(reporting::watch_document(root));
    return !reporting::watch_csv(root).empty();
  }
  std::vector<StoredResult> files{result_from(document, "a.json")};
  files[0].result.label = "a";
  resume(files[0].result);
  // An input can hold more results, to be compared with the first or pooled with it.
  if (const auto others = document.find("others"); others != document.end() && others->is_array()) {
    for (const Json& other : *others) {
      files.push_back(result_from(other, std::to_string(files.size()) + ".json"));
      files.back().result.label = files.back().result.label == "a" ? "a" : "b";
    }
  }
  show(std::move(files));
  return true;
} catch (const Error& error) {
  require(error.kind() == ErrorKind::bad_input, "a refusal blames the file");
  return false;
}

}  // namespace funnel::fuzz
