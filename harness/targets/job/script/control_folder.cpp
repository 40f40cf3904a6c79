#include "targets/job/script/control_folder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/json.hpp"

namespace funnel {

namespace {

std::optional<AloneTime> alone_time(const Json& json) {
  if (json.is_null() || json.at("seconds") <= 0) {
    return std::nullopt;
  }
  return AloneTime{json.at("batches"), json.at("seconds"), json.at("cpu"), json.at("queued")};
}

}  // namespace

ControlFolder::ControlFolder(std::filesystem::path folder, const ScriptPlan& plan)
    : folder_(std::move(folder)) {
  create_directory(folder_);
  replace_file(folder_ / "plan", dump({{"funnel", getpid()},
                                       {"in_place", plan.in_place},
                                       {"arguments", plan.arguments},
                                       {"loop", plan.loop}}));
}

std::vector<std::filesystem::path> ControlFolder::entries(std::string_view prefix) const {
  std::vector<std::filesystem::path> found;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (entry.path().filename().string().starts_with(prefix)) {
      found.push_back(entry.path());
    }
  }
  std::ranges::sort(found);
  return found;
}

void ControlFolder::give(const Json& order) {
  // Not synced: the job is held meanwhile, and the trials' time would run out on a busy disk.
  Draft(folder_ / fmt::format("order-{}", orders_++), dump(order)).publish();
}

bool ControlFolder::has_all_replies() const {
  const std::size_t count = entries(fmt::format("reply-{}-", orders_ - 1)).size();
  return count > 0 && count >= entries("began-").size();
}

std::vector<Json> ControlFolder::replies() const {
  std::vector<Json> replies;
  for (const std::filesystem::path& file : entries(fmt::format("reply-{}-", orders_ - 1))) {
    replies.push_back(Json::parse(read_file(file).value_or("")));
  }
  return replies;
}

bool ControlFolder::have_all_stopped() const {
  return entries("stopped-").size() >= entries("began-").size();
}

std::string ControlFolder::refusal() const {
  std::error_code ignored;
  return read_symlink(folder_ / "refusal", ignored);
}

std::filesystem::file_time_type ControlFolder::progress() const {
  std::error_code ignored;
  return last_write_time(folder_ / "plan", ignored);
}

void ControlFolder::cancel() const {
  std::error_code ignored;
  create_symlink("yes", folder_ / "cancel", ignored);
}

Json order_to_measure(const ScriptPlan& plan) {
  return {{"kind", "measure"},
          {"least_seconds", plan.least_seconds},
          {"most_seconds", plan.most_seconds},
          {"alone_seconds", plan.alone_seconds},
          {"buffer_bytes", plan.buffer_bytes},
          {"model_rate", plan.model_rate},
          {"goes_on", plan.goes_on}};
}

LoopRecord loop_record(const Json& reply) {
  LoopRecord record{.key = reply.at("key"),
                    .rank = reply.at("rank"),
                    .dataset = reply.at("dataset"),
                    .changed_at = reply.at("changed_at"),
                    .length = reply.at("length"),
                    .batch_size = reply.at("batch_size"),
                    .image_side = reply.at("image_side"),
                    .ahead = reply.at("ahead"),
                    .script_digest = reply.at("script_digest"),
                    .batch_digests = reply.at("batch_digests"),
                    .library = reply.at("library"),
                    .gpu = reply.at("gpu"),
                    .main_bytes = reply.at("main_bytes"),
                    .written_bytes = reply.at("written_bytes"),
                    .is_cut_short = reply.at("is_cut_short"),
                    .loader_alone = alone_time(reply.at("loader_alone")),
                    .step_alone = alone_time(reply.at("step_alone"))};
  if (const Json& workers = reply.at("workers"); !workers.is_null()) {
    record.workers = workers.get<int>();
  }
  if (const Json& together = reply.at("together"); !together.is_null()) {
    together.at("marks").get_to(record.marks);
    record.epochs_ended = together.at("epochs_ended");
    record.epoch_steps = together.at("epoch_steps");
    record.at_once = together.at("at_once");
  }
  return record;
}

}  // namespace funnel
