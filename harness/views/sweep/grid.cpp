#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/sweep/figures.hpp"
#include "views/sweep/phrases.hpp"

namespace funnel::reporting {

namespace {

struct Row {
  Params settings;
  // By batch size, the index of the point.
  std::map<int, std::size_t> points;
};

std::vector<Row> rows_of(const Result& result) {
  std::vector<Row> rows;
  for (std::size_t index = 0; index < result.points.size(); ++index) {
    if (!result.points[index].was_run()) {
      continue;
    }
    Params settings = result.points[index].params;
    settings.erase("batch_size");
    if (rows.empty() || rows.back().settings != settings) {
      rows.push_back({settings});
    }
    rows.back().points[result.points[index].axis("batch_size")] = index;
  }
  return rows;
}

class Grid {
 public:
  explicit Grid(const Result& result) : result_(&result), best_(best_by_workload(result)) {}

  [[nodiscard]] Cells cells(const Row& row, std::span<const int> batch_sizes) const {
    Params label = distinguishing(row.settings, *result_);
    if (label.empty() && row.settings.contains("threads")) {
      label["threads"] = row.settings.at("threads");
    }
    Cells cells{params_text(label, threads_in(*result_))};
    std::vector<std::string> slowest;
    for (const int batch_size : batch_sizes) {
      const auto found = row.points.find(batch_size);
      if (found == row.points.end()) {
        cells.emplace_back();
        continue;
      }
      const PointResult& point = result_->points[found->second];
      const std::optional<Analysis>& analysis = point.analysis;
      const char* mark = std::ranges::count(best_, found->second) > 0 ? "*" : " ";
      cells.push_back(rate_cell(point) + mark);
      if (analysis && std::ranges::count(slowest, slowest_label(*analysis)) == 0) {
        slowest.push_back(slowest_label(*analysis));
      }
    }
    cells.push_back(join(slowest, ", "));
    return cells;
  }

  [[nodiscard]] bool stars_a_slower_point() const {
    return std::ranges::any_of(result_->points, [this](const PointResult& point) {
      return point.analysis && std::ranges::any_of(best_, [&](std::size_t index) {
               const PointResult& best = result_->points[index];
               return best.workload == point.workload && rate_cell(best) != rate_cell(point) &&
                      best.analysis->measured.items_per_second <
                          point.analysis->measured.items_per_second;
             });
    });
  }

  // Whether, at each workload's best settings, all the batch sizes are as good as each other.
  [[nodiscard]] bool batch_size_is_irrelevant(const std::vector<Row>& rows) const {
    // Rates that are known more loosely than this may agree by chance.
    constexpr double kWidestMargin = 0.1;
    for (const std::size_t best : best_) {
      const double rate = result_->points[best].analysis->measured.items_per_second;
      const auto row = std::ranges::find_if(rows, [best](const Row& candidate) {
        return std::ranges::any_of(candidate.points,
                                   [best](const auto& cell) { return cell.second == best; });
      });
      // A stored file may have two points with the same settings.
      const bool same =
          row != rows.end() && std::ranges::all_of(row->points, [&](const auto& cell) {
            const std::optional<Analysis>& other = result_->points[cell.second].analysis;
            return other && other->measured.margin.value_or(1) <= kWidestMargin &&
                   std::abs((other->measured.items_per_second / rate) - 1) <= kSameRate;
          });
      if (!same || row->points.size() < 2) {
        return false;
      }
    }
    return !best_.empty();
  }

 private:
  static std::string rate_cell(const PointResult& point) {
    return point.analysis ? rate_text(point.analysis->measured.items_per_second) : "failed";
  }

  static std::string slowest_label(const Analysis& analysis) {
    return slowest_stage(analysis) + (analysis.bottleneck.tied_with.empty() ? "" : " (tied)");
  }

  const Result* result_;
  std::vector<std::size_t> best_;
};

}  // namespace

Blocks grid_tables(const Result& result) {
  constexpr std::size_t kMostRows = 60;
  constexpr std::size_t kMostColumns = 4;
  const Grid grid(result);
  const std::vector<Row> rows = rows_of(result);
  std::set<int> distinct;
  for (const PointResult& point : result.points) {
    if (point.was_run()) {
      distinct.insert(point.axis("batch_size"));
    }
  }
  const std::vector<int> batch_sizes(distinct.begin(), distinct.end());

  const Analysis& first_best = *result.points[best_by_workload(result).front()].analysis;

  Blocks blocks;
  for (std::size_t first = 0; first < batch_sizes.size(); first += kMostColumns) {
    const auto columns =
        std::span(batch_sizes).subspan(first, std::min(kMostColumns, batch_sizes.size() - first));
    Table table{{first_best.unit() + ", * best"}, "l" + std::string(columns.size(), 'r') + "l"};
    for (const int batch_size : columns) {
      table.head.push_back(fmt::format("batch {} ", batch_size));
    }
    table.head.emplace_back("slowest");
    for (const Row& row : std::span(rows).first(std::min(rows.size(), kMostRows))) {
      if (std::ranges::any_of(columns, [&row](int size) { return row.points.contains(size); })) {
        table.rows.push_back(grid.cells(row, columns));
      }
    }
    blocks.emplace_back(group({table}));
  }
  const auto note = [&blocks](const std::string& text) {
    std::get<Section>(blocks.back()).add(Paragraph{text, 2});
  };
  if (rows.size() > kMostRows) {
    note(fmt::format("The result file has {} more.",
                     counted(static_cast<double>(rows.size() - kMostRows), "row")));
  }
  if (grid.stars_a_slower_point()) {
    note("Rates within 3% count as equal, so the best is the one of those with the fewest " +
         threads_noun(threads_in(result)) + " and the smallest batch.");
  }
  if (grid.batch_size_is_irrelevant(rows)) {
    note(first_best.emulated()
             ? "Batch size makes no difference here, though it may to a real model."
             : "Batch size makes no difference here.");
  }
  return blocks;
}

}  // namespace funnel::reporting
