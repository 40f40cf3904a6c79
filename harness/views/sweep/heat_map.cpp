#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/document/scale.hpp"
#include "views/sweep/figures.hpp"
#include "views/sweep/phrases.hpp"

namespace funnel::reporting {

namespace {

struct HeatCell {
  // Zero without a rate.
  double rate = 0;
  // The rate first. None where the sweep has no point.
  std::vector<std::string> lines;
};

struct HeatRow {
  std::string name;
  std::vector<HeatCell> cells;
};

struct HeatPicture {
  std::vector<std::string> columns;
  std::vector<HeatRow> rows;
  double fastest = 0;
  std::size_t most_lines = 1;

  double operator()(Canvas& canvas) const;
};

void draw_cell(const HeatCell& cell, double fastest, Spot corner, Spot size, Canvas& canvas) {
  if (cell.lines.empty()) {
    return;
  }
  const int heat = std::min(4, static_cast<int>(5 * share_of(cell.rate, fastest)));
  canvas.box({corner.x + 1, corner.y + 1}, size.x - 2, size.y - 2,
             cell.rate > 0 ? fmt::format("heat{}", heat) : "outline dashed");
  Spot at{corner.x + (size.x / 2),
          corner.y + ((size.y - (17 * static_cast<double>(cell.lines.size() - 1))) / 2)};
  for (const std::string& line : cell.lines) {
    const bool is_rate = &line == &cell.lines.front() && cell.rate > 0;
    canvas.text(at, line, size.x - 6, is_rate ? "bold middle" : "middle");
    at.y += 17;
  }
}

// Columns that do not fit go on below. Long names of rows go above them.
double HeatPicture::operator()(Canvas& canvas) const {
  constexpr double kNarrowestCell = 82;
  double names = 0;
  for (const HeatRow& row : rows) {
    names = std::max(names, text_width(row.name) + 8);
  }
  const bool names_above = names > canvas.width() / 4;
  const double left = names_above ? 0 : names;
  const auto count = static_cast<double>(columns.size());
  const double across =
      std::ceil(count / std::ceil(count / std::floor((canvas.width() - left) / kNarrowestCell)));
  const Spot size{std::min(200.0, (canvas.width() - left) / across),
                  (17 * static_cast<double>(most_lines)) + 14};
  double y = 0;
  for (std::size_t first = 0; first < columns.size(); first += static_cast<std::size_t>(across)) {
    const std::size_t end = std::min(columns.size(), first + static_cast<std::size_t>(across));
    const auto x_of = [&](std::size_t column) {
      return left + (size.x * static_cast<double>(column - first));
    };
    for (std::size_t column = first; column < end; ++column) {
      canvas.text({x_of(column) + (size.x / 2), y + (kLine / 2)}, columns[column], size.x,
                  "dim middle");
    }
    y += kLine + 2;
    for (const HeatRow& row : rows) {
      if (names_above) {
        y += 4 + canvas.paragraph({0, y + 4}, row.name, "dim");
      } else {
        canvas.text({0, y + (size.y / 2)}, row.name, names, "dim");
      }
      for (std::size_t column = first; column < end; ++column) {
        draw_cell(row.cells[column], fastest, {x_of(column), y}, size, canvas);
      }
      y += size.y;
    }
    y += 8;
  }
  return y;
}

// By the rule for a workload's best point; if none was measured, one that failed.
const PointResult& best_in_cell(const std::vector<std::size_t>& points, const Result& result) {
  std::vector<Candidate> measured;
  std::size_t other = points.front();
  for (const std::size_t index : points) {
    if (result.points[index].analysis) {
      measured.push_back(candidate_of(result.points[index], index));
    }
    other = result.points[index].failure ? index : other;
  }
  return result.points[measured.empty() ? other : best_of(measured).point];
}

HeatCell cell_of(const std::vector<std::size_t>& points, const Result& result) {
  if (points.empty()) {
    return {};
  }
  const PointResult& point = best_in_cell(points, result);
  if (!point.analysis) {
    return {.lines = {point.failure ? "failed" : "not run"}};
  }
  const Analysis& analysis = *point.analysis;
  const double rate = analysis.measured.items_per_second;
  HeatCell cell{rate, {rate < 1e6 ? rate_text(rate) : rate_text(rate / 1e6) + "M"}};
  if (analysis.is_explained()) {
    cell.lines.push_back(analysis.bottleneck.stage);
    if (analysis.limits.front().emulated) {
      cell.lines.emplace_back("(emulated)");
    }
    if (!analysis.bottleneck.tied_with.empty()) {
      cell.lines.emplace_back("(tied)");
    }
  }
  return cell;
}

// A row for each workload, or with one workload, for each combination of its other settings.
struct Grouping {
  bool by_workload = false;
  std::vector<std::pair<Params, std::map<int, std::vector<std::size_t>>>> rows;
  std::set<int> batch_sizes;
};

Grouping grouping_of(const Result& result) {
  Grouping grouping;
  grouping.by_workload = std::ranges::any_of(result.points, [&](const PointResult& point) {
    return point.workload != result.points.front().workload;
  });
  std::map<Params, std::size_t> places;
  for (std::size_t index = 0; index < result.points.size(); ++index) {
    const PointResult& point = result.points[index];
    Params key = grouping.by_workload ? point.workload : point.params;
    key.erase("batch_size");
    const auto [place, is_new] = places.try_emplace(key, places.size());
    if (is_new) {
      grouping.rows.push_back({key, {}});
    }
    grouping.rows[place->second].second[point.axis("batch_size")].push_back(index);
    grouping.batch_sizes.insert(point.axis("batch_size"));
  }
  return grouping;
}

std::string heat_title(const Grouping& grouping, const Result& result) {
  const Params varied = distinguishing(grouping.rows.front().first, result);
  if (varied.size() == 1 && (varied.contains("image_size") || varied.contains("threads"))) {
    return varied.contains("threads") ? "Batch size by " + threads_title(threads_in(result))
                                      : "Batch size by image size";
  }
  return grouping.by_workload ? "Batch size by workload" : "Batch size by settings";
}

}  // namespace

Figure heat_map(const Result& result, const std::string& unit) {
  constexpr std::size_t kMostRows = 24;
  constexpr std::size_t kMostColumns = 12;
  Grouping grouping = grouping_of(result);
  if (grouping.batch_sizes.contains(0) ||
      (grouping.batch_sizes.size() < 2 && !grouping.by_workload)) {
    return {};
  }
  std::string caption = fmt::format("Each cell has {} and the slowest stage{}.", unit,
                                    grouping.by_workload ? ", at its best settings" : "");
  std::vector<int> batch_sizes(grouping.batch_sizes.begin(), grouping.batch_sizes.end());
  if (grouping.rows.size() > kMostRows || batch_sizes.size() > kMostColumns) {
    caption += fmt::format(" This is the start of {} by {}; the list of points has them all.",
                           counted(static_cast<double>(grouping.rows.size()), "row"),
                           counted(static_cast<double>(batch_sizes.size()), "column"));
    grouping.rows.resize(std::min(grouping.rows.size(), kMostRows));
    batch_sizes.resize(std::min(batch_sizes.size(), kMostColumns));
  }

  HeatPicture picture;
  Table numbers{{""}, std::string(batch_sizes.size() + 1, 'l')};
  for (const int batch_size : batch_sizes) {
    picture.columns.push_back(fmt::format("batch {}", batch_size));
    numbers.head.push_back(picture.columns.back());
  }
  for (auto& [params, points] : grouping.rows) {
    const Params own = distinguishing(params, result);
    HeatRow row{params_text(own.empty() ? params : own, threads_in(result))};
    numbers.rows.push_back({row.name});
    for (const int batch_size : batch_sizes) {
      const HeatCell& cell = row.cells.emplace_back(cell_of(points[batch_size], result));
      picture.fastest = std::max(picture.fastest, cell.rate);
      picture.most_lines = std::max(picture.most_lines, cell.lines.size());
      numbers.rows.back().push_back(join(cell.lines, " "));
    }
    picture.rows.push_back(std::move(row));
  }
  return {.title = heat_title(grouping, result),
          .caption = caption,
          .key = "A stronger shade is faster.",
          .draw = picture,
          .numbers = numbers};
}

}  // namespace funnel::reporting
