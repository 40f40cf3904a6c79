#include "results/result/params_text.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "funnel/plugin.h"
#include "results/result/knee.hpp"
#include "results/result/result.hpp"

namespace funnel {

namespace {

// As a DataLoader does. It has one worker of Funnel's, and its batches need no collating.
bool source_has_own_workers(const std::vector<StageCost>& stages) {
  const StageRecord& first = stages.front().record;
  const bool gives_batches =
      first.resource == FUNNEL_RESOURCE_CPU && stages.size() > 1 && stages[1].record.batch;
  return first.source && first.workers == 1 && (first.inner_threads > 1 || gives_batches);
}

bool is_cpu_model_alone(const std::vector<StageCost>& stages) {
  return stages.front().record.batch && std::ranges::any_of(stages, [](const StageCost& stage) {
           return stage.record.resource == FUNNEL_RESOURCE_CPU;
         });
}

bool holds_at_each_point(const Result& result, bool (*holds)(const std::vector<StageCost>&)) {
  bool has_stages = false;
  for (const PointResult& point : result.points) {
    if (point.analysis && !point.analysis->stages.empty()) {
      if (!holds(point.analysis->stages)) {
        return false;
      }
      has_stages = true;
    }
  }
  return has_stages;
}

std::string threads_count(const std::string& count, ThreadsAre kind) {
  if (kind == ThreadsAre::num_workers) {
    return "num_workers=" + count;
  }
  const std::string noun = threads_noun(kind);
  return count + ' ' +
         (count == "1" ? replaced(replaced(noun, "threads", "thread"), "requests", "request")
                       : noun);
}

}  // namespace

ThreadsAre threads_in(const Result& result) {
  if (result.method == kScriptMethod) {
    return ThreadsAre::num_workers;
  }
  // Only its command shows that of a result whose points all failed.
  if (loads_server(result) || std::ranges::any_of(result.command, [](const std::string& word) {
        return word.starts_with("--endpoint");
      })) {
    return ThreadsAre::in_flight;
  }
  if (holds_at_each_point(result, source_has_own_workers)) {
    return ThreadsAre::num_workers;
  }
  return holds_at_each_point(result, is_cpu_model_alone) ? ThreadsAre::inner : ThreadsAre::threads;
}

std::string threads_title(ThreadsAre kind) {
  return kind == ThreadsAre::num_workers ? "num_workers" : threads_noun(kind);
}

std::string threads_noun(ThreadsAre kind) {
  switch (kind) {
    case ThreadsAre::num_workers:
      return "workers";
    case ThreadsAre::in_flight:
      return "requests in flight";
    case ThreadsAre::inner:
      return "inner threads";
    default:
      return "threads";
  }
}

std::string params_text(const Params& params, ThreadsAre kind) {
  std::vector<std::string> parts;
  if (const auto size = params.find("image_size"); size != params.end()) {
    parts.push_back("size " + to_text(size->second));
  }
  if (const auto batch = params.find("batch_size"); batch != params.end()) {
    parts.push_back("batch " + to_text(batch->second));
  }
  if (const auto threads = params.find("threads"); threads != params.end()) {
    parts.push_back(threads_count(to_text(threads->second), kind));
  }
  for (const auto& [key, value] : params) {
    if (key == kBenchmarkName) {
      parts.push_back(to_text(value));
    } else if (key != "image_size" && key != "batch_size" && key != "threads") {
      parts.push_back(key + "=" + to_text(value));
    }
  }
  return join(parts, ", ");
}

}  // namespace funnel
