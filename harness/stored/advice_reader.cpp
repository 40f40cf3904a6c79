#include "stored/readers.hpp"

namespace funnel {

namespace {

Gain read_gain(const Field& field) {
  return {.measured = field["measured_speedup"].number(),
          .low = field["low"].number(),
          .high = field["high"].number(),
          .predicted = field["predicted_speedup"].number(),
          .verdict = field["verdict"].text(),
          .items_per_second = field["items_per_second"].number(),
          .cpu_share = field["cpu_share"].maybe_number().value_or(1),
          .next_stage = field["next_stage"].text(),
          .emulated = field["emulated"].flag()};
}

Fix read_fix(const Field& field) {
  Fix fix{field["id"].text(),     field["action"].text(), field["changes"].text(),
          field["config"].text(), field["code"].text(),   field["remark"].text()};
  if (field["measured_speedup"].is_set()) {
    fix.gain = read_gain(field);
  }
  for (const auto& [key, value] : field["settings"].params()) {
    fix.settings[key] = to_text(value);
  }
  return fix;
}

Range read_range(const Field& field) { return {field["low"].number(), field["high"].number()}; }

std::optional<Needs> read_needs(const Field& field) {
  if (!field.is_set()) {
    return std::nullopt;
  }
  return Needs{.gpu_items_per_second = field["gpu_items_per_second"].number(),
               .workers = field["workers"].whole<int>(),
               .cores = field["cores"].maybe_number(),
               .vcpus = read_range(field["vcpus"]),
               .extrapolated = field["extrapolated"].flag(),
               .disk_bytes_per_second = field["disk_bytes_per_second"].number(),
               .reads_per_second = field["reads_per_second"].number(),
               .working_bytes = read_range(field["working_bytes"]),
               .cache_bytes = field["cache_bytes"].number(),
               .rent_vcpus = field["rent_vcpus"].whole<int>(),
               .rent_gigabytes = field["rent_gigabytes"].whole<int>(),
               .summary = field["message"].text()};
}

Sizing read_sizing(const Field& field) {
  Sizing sizing;
  sizing.gpu_items_per_second = field["gpu_items_per_second"].maybe_number();
  sizing.emulated = field["emulated"].flag();
  sizing.now = read_needs(field["now"]);
  sizing.after_fixes = read_needs(field["after_fixes"]);
  if (const Field cluster = field["cluster"]; cluster.is_set()) {
    ClusterSizing& read = sizing.cluster.emplace();
    read.gpus_per_host = cluster["gpus_per_host"].whole<int>();
    read.hosts = cluster["hosts"].whole<int>();
    read.now = read_needs(cluster["now"]);
    read.after_fixes = read_needs(cluster["after_fixes"]);
  }
  const Field steps = field["thread_steps"];
  for (const Field& step : steps.elements()) {
    sizing.thread_steps.push_back({step["threads"].whole<int>(), step["share"].number(),
                                   step["low"].number(), step["high"].number()});
  }
  sizing.threads_enough = field["threads_enough"].maybe_whole<int>();
  sizing.caveat = field["caveat"].text();
  sizing.fix_ids = field["fix_ids"].texts();
  sizing.threads_are_inner = field["threads_are_inner"].flag();
  sizing.epoch_seconds = field["epoch_seconds"].maybe_number();
  sizing.epoch_seconds_after_fixes = field["epoch_seconds_after_fixes"].maybe_number();
  sizing.epoch_seconds_fed = field["epoch_seconds_fed"].maybe_number();
  return sizing;
}

}  // namespace

Advice read_advice(const Field& funnel) {
  Advice advice;
  advice.point = funnel["advised_point"].whole<std::size_t>();
  if (const Field proof = funnel["proof"]; proof.is_set()) {
    advice.proof.emplace().stage = proof["stage"].text();
    advice.proof->gain = read_gain(proof);
  }
  const Field fixes = funnel["advice"];
  for (const Field& fix : fixes.elements()) {
    advice.fixes.push_back(read_fix(fix));
  }
  advice.not_tried = read_warnings(funnel["not_tried"]);
  if (const Field combination = funnel["combination"]; combination.is_set()) {
    advice.combination.emplace();
    const Field steps = combination["steps"];
    for (const Field& step : steps.elements()) {
      advice.combination->steps.push_back(read_fix(step));
    }
    advice.combination->gain = read_gain(combination);
  }
  advice.sizing = read_sizing(funnel["sizing"]);
  // Times that were taken at another point are the dataset's alone.
  if (const Field items = funnel["item_times"];
      items.is_set() &&
      items["point"].maybe_whole<std::size_t>().value_or(advice.point) == advice.point) {
    advice.items = read_item_times(items);
  }
  if (const Field read = funnel["sustained_read"]; read.is_set()) {
    advice.sustained = {read["seconds"].number(), read["first_bytes_per_second"].number(),
                        read["last_bytes_per_second"].number(),
                        read["drop_after_seconds"].maybe_number(), read["confirmed"].flag()};
  }
  return advice;
}

}  // namespace funnel
