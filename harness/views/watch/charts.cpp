#include "views/watch/charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/document/line_chart.hpp"
#include "views/script/time_series.hpp"
#include "views/watch/views.hpp"

namespace funnel::reporting {

namespace {

struct Track {
  std::string name;
  std::string key;
  // Into the stretch's "gpus".
  std::optional<std::size_t> gpu;
  double scale = 1;
};

std::optional<double> value_in(const Field& stretch, const Track& track) {
  const Field list = stretch["gpus"];
  const std::vector<Field> gpus = list.elements();
  if (track.gpu && *track.gpu >= gpus.size()) {
    return std::nullopt;
  }
  const std::optional<double> value =
      (track.gpu ? gpus[*track.gpu] : stretch)[track.key].maybe_number();
  return value ? std::optional(*value * track.scale) : std::nullopt;
}

Series series_for(const Track& track, std::span<const Field> stretches) {
  std::vector<TimedValue> values;
  for (const Field& stretch : stretches) {
    values.push_back(
        {stretch["start_seconds"].number(), stretch["seconds"].number(), value_in(stretch, track)});
  }
  return time_series(track.name, values);
}

void add_chart(const Field& root, const std::string& title, const std::string& unit,
               const std::vector<Track>& tracks, Section& section,
               const std::optional<Level>& level = {}) {
  const Field timeline = root["timeline"];
  const Field steady = root["steady"];
  LineChart chart{
      .x_title = "seconds", .y_title = unit, .y_is_percent = unit == "%", .level = level};
  Table numbers{{"", "steady state, " + unit}, "lr"};
  bool any = false;
  for (const Track& track : tracks) {
    Series series = series_for(track, timeline.elements());
    const std::optional<double> usual = value_in(steady, track);
    numbers.rows.push_back({track.name, usual ? rate_text(*usual) : "unknown"});
    any = any || std::ranges::any_of(series.samples,
                                     [](const Sample& sample) { return sample.y.value > 0; });
    if (!series.samples.empty()) {
      series.look = chart.series.size();
      chart.series.push_back(std::move(series));
    }
  }
  const double start = steady["start_seconds"].number();
  if (any) {
    section.add(Figure{title,
                       fmt::format("The verdict is of the stretch from {:.1f} s to {:.1f} s.",
                                   start, start + steady["seconds"].number()),
                       "", chart, numbers});
  } else if (!tracks.empty()) {
    section.add(std::move(numbers));
  }
}

// The job's own figure and the whole device's, for each GPU.
std::vector<Track> gpu_tracks(const Field& root, const std::string& key, double scale) {
  std::vector<Track> tracks;
  for (std::size_t gpu = 0; gpu < root["gpu"]["devices"].elements().size(); ++gpu) {
    tracks.push_back({fmt::format("the job on GPU {}", gpu), key, gpu, scale});
    tracks.push_back({fmt::format("all users of GPU {}", gpu), "device_" + key, gpu, scale});
  }
  return tracks;
}

}  // namespace

void check_watch_version(const Field& root) {
  const Field version = root["watch_schema_version"];
  if (version.number() > watch::kWatchSchemaVersion) {
    version.reject(fmt::format("is {:g}, so a newer Funnel wrote the file: upgrade this one",
                               version.number()));
  }
}

Section watch_charts(const Field& root) {
  Section charts = page_only("Over time", {});
  add_chart(root, "Cores and waiting threads", "cores or threads",
            {{"cores used", "cores_used"},
             {"waiting for a core", "queued_threads"},
             {"waiting for I/O", "io_waiting_threads"}},
            charts, Level{"usable cores", root["usable_cores"].number()});
  add_chart(root, "GPU utilisation", "%", gpu_tracks(root, "utilization_percent", 1), charts);
  add_chart(root, "Storage", "MB/s",
            {{"read", "read_bytes_per_second", {}, 1e-6},
             {"written", "written_bytes_per_second", {}, 1e-6}},
            charts);
  std::vector<Track> memory = gpu_tracks(root, "memory_bytes", 1e-6);
  memory.insert(memory.begin(),
                {{"private, on the host", "private_bytes", {}, 1e-6},
                 {"resident, with shared pages in each process", "resident_bytes", {}, 1e-6}});
  add_chart(root, "Memory", "MB", memory, charts);
  return charts;
}

std::string watch_csv(const Field& root) {
  check_watch_version(root);
  std::vector<Track> tracks;
  for (const char* key :
       {"start_seconds", "seconds", "cores_used", "queued_threads", "io_waiting_threads",
        "read_bytes_per_second", "written_bytes_per_second", "processes", "resident_bytes"}) {
    tracks.push_back({key, key});
  }
  for (const char* key : {"utilization_percent", "memory_bytes"}) {
    for (Track& track : gpu_tracks(root, key, 1)) {
      track.name = fmt::format("gpu{}_{}", *track.gpu, track.key);
      tracks.push_back(track);
    }
  }
  Cells cells;
  std::ranges::transform(tracks, std::back_inserter(cells), &Track::name);
  std::string text = join(cells, ",") + "\r\n";
  const Field timeline = root["timeline"];
  for (const Field& stretch : timeline.elements()) {
    std::ranges::transform(tracks, cells.begin(), [&stretch](const Track& track) {
      const std::optional<double> value = value_in(stretch, track);
      return value ? fmt::format("{:.7g}", *value) : "";
    });
    text += join(cells, ",") + "\r\n";
  }
  return text;
}

}  // namespace funnel::reporting
