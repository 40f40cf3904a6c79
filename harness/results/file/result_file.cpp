#include "results/file/result_file.hpp"

#include <algorithm>
#include <filesystem>
#include <future>

#include "base/error.hpp"
#include "base/json.hpp"
#include "results/file/benchmark_reader.hpp"
#include "results/file/json_file.hpp"
#include "results/file/result_json.hpp"
#include "results/file/secrets.hpp"

namespace funnel {

namespace {

StoredResult load_result(const std::string& argument) {
  const auto [label, file] = labelled_file(argument);
  StoredResult stored = result_from(read_json_file(file), file);
  if (!label.empty()) {
    stored.result.label = label;
    stored.relabelled = true;
  }
  return stored;
}

}  // namespace

LabelledFile labelled_file(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || equals == 0 || std::filesystem::exists(argument, ignored)) {
    return {"", argument};
  }
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

StoredResult result_from(Json document, const std::string& file) {
  if (document.contains("funnel")) {
    remove_secrets_from_result(document["funnel"]);
  }
  const Field root(document, file);
  if (root["watch_schema_version"].is_set()) {
    reject(file +
           ": funnel watch saved this, and it has no points. funnel report draws it by itself.");
  }
  if (!root["funnel"].is_set() && !root["benchmarks"].is_set()) {
    reject(file + (root["pipeline"].is_set()
                       ? ": this is a config, not a result. funnel run makes a result from it."
                       : R"(: not a result: it has neither "funnel" nor "benchmarks".)"));
  }
  StoredResult stored{.file = file};
  stored.result = root["funnel"].is_set() ? read_funnel_result(root) : read_plain_benchmarks(root);
  return stored;
}

Result as_stored(const Result& result) {
  return result_from(Json::parse(result_json(result)), "this run").result;
}

std::vector<StoredResult> load_results(const std::vector<std::string>& arguments) {
  std::vector<StoredResult> results;
  results.reserve(arguments.size());
  // Parsing is most of the time, and two files at once do not take much more memory.
  for (std::size_t index = 0; index < arguments.size(); index += 2) {
    std::future<StoredResult> next;
    if (index + 1 < arguments.size()) {
      next = std::async(std::launch::async, load_result, arguments[index + 1]);
    }
    results.push_back(load_result(arguments[index]));
    if (next.valid()) {
      results.push_back(next.get());
    }
  }
  const auto stem = [](const StoredResult& stored) {
    return std::filesystem::path(stored.file).stem().string();
  };
  for (StoredResult& stored : results) {
    if (stored.result.label.empty()) {
      const bool unique = std::ranges::count(results, stem(stored), stem) == 1;
      stored.result.label = unique ? stem(stored) : stored.file;
    }
  }
  return results;
}

}  // namespace funnel
