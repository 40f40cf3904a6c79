#include "experiment/server/server_advice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "results/result/knee.hpp"

namespace funnel::advise {

namespace {

Gain gain_over(const Analysis& base, const Analysis& changed) {
  // Loads follow one another, so the machine may have drifted between them.
  constexpr double kDrift = 0.05;
  constexpr double kWithoutInterval = 0.25;
  const double ratio = changed.measured.items_per_second / base.measured.items_per_second;
  const double margin =
      &base == &changed ? 0
                        : std::hypot(base.measured.margin.value_or(kWithoutInterval),
                                     changed.measured.margin.value_or(kWithoutInterval), kDrift);
  Gain gain{.measured = ratio,
            .low = ratio * std::exp(-margin),
            .high = ratio * std::exp(margin),
            .verdict = "unclear",
            .items_per_second = changed.measured.items_per_second};
  if (gain.low > 1 || margin == 0) {
    gain.verdict = margin == 0 ? "no_gain" : "helps";
  }
  return gain;
}

Fix load_fix(const Result& result, std::size_t knee) {
  const std::vector<std::size_t> curve = load_curve(result, knee);
  const Analysis& chosen = *result.points[knee].analysis;
  const Analysis& lightest = *result.points[curve.front()].analysis;
  const RequestAnalysis& requests = *chosen.requests;
  Fix fix{.id = "in_flight",
          .action = "Keep " + counted(requests.in_flight, "request") + " in flight",
          .gain = gain_over(lightest, chosen),
          .settings = {{"threads", std::to_string(requests.in_flight)}}};
  if (requests.rate > 0) {
    // An overloaded server shows how many it can take.
    const double kept = requests.limit == "schedule"
                            ? requests.rate
                            : chosen.measured.items_per_second /
                                  std::max(result.points[knee].axis("batch_size"), 1);
    fix.id = "request_rate";
    fix.action = fmt::format("Send at most {} requests a second", rate_text(kept));
    fix.settings = {{chosen.stages.back().record.name + ".rate", fmt::format("{:g}", kept)}};
  }
  fix.remark = curve.front() == knee ? "" : "That is against the lightest load.";
  if (curve.back() == knee) {
    fix.remark += std::string(fix.remark.empty() ? "" : " ") + "No heavier load was measured.";
  }
  return fix;
}

// Against the best load with the smallest batch. Nothing unless several were measured.
std::optional<Fix> batch_fix(const Result& result, std::size_t knee) {
  const PointResult& chosen = result.points[knee];
  const int batch = chosen.axis("batch_size");
  std::vector<Candidate> points;
  for (std::size_t index = 0; index < result.points.size(); ++index) {
    if (result.points[index].analysis && result.points[index].workload == chosen.workload) {
      points.push_back(candidate_of(result.points[index], index));
    }
  }
  const auto [smallest, largest] = std::ranges::minmax(points, {}, &Candidate::batch_size);
  if (smallest.batch_size == largest.batch_size) {
    return std::nullopt;
  }
  std::erase_if(points,
                [&](const Candidate& one) { return one.batch_size != smallest.batch_size; });
  const bool is_smallest = batch == smallest.batch_size;
  const std::size_t base =
      is_smallest ? knee : std::ranges::max(points, {}, &Candidate::items_per_second).point;
  return Fix{.id = "batch_size",
             .action = "Send batches of " + std::to_string(batch),
             .remark = is_smallest
                           ? fmt::format("Batches up to {} gained too little for their delay.",
                                         largest.batch_size)
                           : fmt::format("That is against batches of {}.", smallest.batch_size),
             .gain = gain_over(*result.points[base].analysis, *chosen.analysis),
             .settings = {{"batch_size", std::to_string(batch)}}};
}

}  // namespace

std::optional<Advice> advice_for_server(const Result& result) {
  const std::vector<std::size_t> knees = knees_of(result);
  if (knees.empty()) {
    return std::nullopt;
  }
  const std::size_t knee = lowest_rate_among(knees, result);
  Advice advice{.point = knee, .fixes = {load_fix(result, knee)}};
  if (const std::optional<Fix> batch = batch_fix(result, knee)) {
    advice.fixes.push_back(*batch);
  }
  return advice;
}

}  // namespace funnel::advise
