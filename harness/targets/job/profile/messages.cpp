#include "targets/job/profile/messages.hpp"

#include <cstdlib>

#include "base/json.hpp"

namespace funnel {

namespace {

constexpr std::size_t kMostFields = 256;
constexpr std::size_t kMostNames = 64;

const Json::object_t& topic_of(const Json& message, const char* name) {
  static const Json::object_t nothing;
  return message.contains(name) ? message.at(name).get_ref<const Json::object_t&>() : nothing;
}

void add_facts(const std::string& key, const Json& facts, ProfileBuilder& builder) {
  LoaderProfile* loader = builder.loader(key);
  if (loader == nullptr) {
    return;
  }
  const auto take = [&facts]<typename Value>(const char* name, Value& value) {
    value = facts.value(name, value);
  };
  take("rank", loader->rank);
  take("framework", loader->framework);
  take("steps_from", loader->steps_from);
  take("process", loader->runner);
  take("line", loader->line);
  take("gradients", loader->gradients);
  take("dataset", loader->dataset);
  take("iterable", loader->iterable);
  take("workers", loader->workers);
  take("persistent", loader->persistent);
  take("pytorch_loader", loader->is_pytorch_loader);
  // [name, file, line] of each function that a native pipeline maps.
  if (const Json mapped = facts.value("graph_functions", Json()); mapped.is_array()) {
    CodePlace place{"<input pipeline>"};
    if (!mapped.empty()) {
      place = {mapped.size() == 1 ? mapped[0].at(0).get<std::string>() : place.function,
               mapped[0].at(1), mapped[0].at(2)};
    }
    builder.note_native_pipeline(key, place);
  }
  if (facts.contains("workers_key")) {
    builder.hand_over_workers(facts.at("workers_key"), key);
  }
  if (loader->steps_from == "loader") {
    builder.reader().note_loop_at(loader->line);
  }
}

void add_sizes(const Json& sizes, LoaderProfile& loader) {
  ++loader.totals["sized_batches"];
  for (const auto& [field, bytes] : sizes.items()) {
    if (loader.field_bytes.size() < kMostFields || loader.field_bytes.contains(field)) {
      loader.field_bytes[field] += bytes.get<double>();
    }
  }
}

void add_notes(const Json& json, int pid, ProfileBuilder& builder) {
  ScriptProfile& profile = builder.profile();
  for (const char* topic : {"loops", "facts"}) {
    for (const auto& [key, facts] : topic_of(json, topic)) {
      add_facts(key, facts, builder);
    }
  }
  for (const auto& [key, sizes] : topic_of(json, "bytes")) {
    if (LoaderProfile* loader = builder.loader(key)) {
      add_sizes(sizes, *loader);
    }
  }
  for (const auto& [topic, names] : {std::pair{"adapted", &profile.adapted},
                                     {"problems", &profile.problems},
                                     {"debug", &profile.debug_settings}}) {
    for (const auto& [name, unused] : topic_of(json, topic)) {
      if (names->size() < kMostNames) {
        names->insert(name);
      }
    }
  }
  if (json.contains("work")) {
    profile.work_grows = json.at("work").at("grows");
  }
  for (const auto& [tid, name] : topic_of(json, "threads")) {
    builder.reader().name_thread(static_cast<int>(std::strtol(tid.c_str(), nullptr, 10)), name);
  }
  for (const auto& [file, name] : topic_of(json, "files")) {
    builder.reader().name_file(file, name);
  }
  if (const Json worker = json.value("worker", Json()); !worker.is_null()) {
    const Json memory = worker.value("memory", Json());
    builder.note_worker(
        pid, worker.at("key"), worker.at("index"),
        memory.is_null() ? std::nullopt : std::optional(WorkerMemory{memory.at(0), memory.at(1)}));
  }
}

}  // namespace

void add_probe_message(std::string_view message, int pid, ProfileBuilder& builder) try {
  const Json json = Json::parse(message);
  builder.profile().has_reported = true;
  add_notes(json, pid, builder);
  if (json.at("lost")) {
    builder.note_lost_events(pid);
  }
  // Within a container of its own, the job has other ids than those seen from here.
  const int own_pid = json.at("pid");
  for (const Json& event : json.at("events")) {
    const int tid = event.at(1);
    builder.add_event(pid, tid == own_pid ? pid : tid,
                      {event.at(0), event.at(2), 1e-9 * event.at(3).get<double>(),
                       1e-9 * event.at(4).get<double>(), event.at(5)});
  }
} catch (const Json::exception&) {
  builder.note_lost_events(pid);
}

}  // namespace funnel
