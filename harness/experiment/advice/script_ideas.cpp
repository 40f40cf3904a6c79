#include "experiment/advice/script_ideas.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"

namespace funnel::advise {

namespace {

// A loop that waits less than this has no more to gain than a trial could show.
constexpr double kNotableWait = 0.05;
constexpr const char* kKeepsUp = "The loop hardly waits for data.";

class ScriptIdeas {
 public:
  ScriptIdeas(const ScriptPoint& point, const Analysis& analysis, const Machine& machine)
      : point_(&point),
        analysis_(&analysis),
        machine_(&machine),
        loader_(&analysis.stages.front()),
        workers_(point.record.workers),
        cores_(machine.usable_cores / point.ranks),
        waits_(point.loop().data_wait >= kNotableWait),
        cores_are_full_(fills_cores(analysis, machine.usable_cores)) {}

  [[nodiscard]] std::vector<ScriptIdea> all() const {
    std::vector<ScriptIdea> ideas;
    for (const auto& [id, idea] : {std::pair{"more_threads", more_workers()},
                                   {"fewer_threads", fewer_workers()},
                                   {"persistent_workers", persistent_workers()},
                                   {"prefetch", prefetch()},
                                   {"pinned_memory", pinned_memory()},
                                   {"fetch_threads", fetch_threads()},
                                   {"native_decode", native_decode()},
                                   {"inner_threads", inner_threads()}}) {
      ideas.push_back(idea);
      ideas.back().fix.id = id;
    }
    return ideas;
  }

 private:
  static ScriptIdea not_tried(const std::string& reason) { return {{.remark = reason}}; }

  [[nodiscard]] ScriptIdea with_argument(const char* name, const Value& value,
                                         const std::string& action) const {
    const LoopRecord& record = point_->record;
    const std::string typed = std::holds_alternative<bool>(value) ? "True" : to_text(value);
    ScriptIdea idea{{.action = action, .settings = {{name, to_text(value)}}},
                    ScriptSettings{.arguments = {{name, value}}}};
    idea.fix.code =
        fmt::format("{}: DataLoader(..., {}={})", without_folder(record.made_at), name, typed);
    if (!record.made_by.empty()) {
      idea.fix.code +=
          fmt::format("  # {} makes it there: use its option for that", record.made_by);
    }
    return idea;
  }

  [[nodiscard]] ScriptIdea with_workers(int count) const {
    return with_argument("num_workers", std::int64_t{count},
                         fmt::format("Use {} in place of {}", counted(count, "worker"), workers_));
  }

  // How many of the loader's threads it takes to keep up with the step, or to fill the cores.
  [[nodiscard]] double threads_needed() const {
    const double rate = std::min(analysis_->stages[1].items_per_second,
                                 machine_->usable_cores / analysis_->cpu_seconds());
    return rate * loader_->service() / point_->ranks;
  }

  [[nodiscard]] bool loader_sleeps() const { return loader_->asleep > 0.3 * loader_->wall; }

  [[nodiscard]] ScriptIdea more_workers() const {
    constexpr double kMostWorkers = 64;
    if (!waits_) {
      return not_tried(kKeepsUp);
    }
    if (point_->script.has_finding("idle_workers")) {
      return not_tried("Some of its workers have no shard to read already.");
    }
    if (cores_are_full_ && workers_ >= cores_) {
      return not_tried("The workers fill the cores already.");
    }
    const double wanted = std::min(
        std::ceil(1.25 * threads_needed()),
        loader_sleeps() ? std::max(std::min(8 * cores_, kMostWorkers), cores_) : std::ceil(cores_));
    // Without workers, the main process shows what one might take.
    const double each = workers_ > 0 ? bytes_per_worker(*point_) : point_->record.main_bytes / 2;
    const double fit = workers_ + (static_cast<double>(machine_->available_bytes) / 2 /
                                   point_->ranks / (each + 1));
    const auto count = static_cast<int>(std::min(std::max<double>(wanted, workers_ + 1), fit));
    return count > workers_ ? with_workers(count)
                            : not_tried("Another worker might not fit into the memory.");
  }

  [[nodiscard]] ScriptIdea fewer_workers() const {
    const auto count = static_cast<int>(std::ceil(cores_));
    const bool restart = point_->script.has_finding("workers_restart");
    return workers_ >= 1.5 * count && (cores_are_full_ || restart)
               ? with_workers(count)
               : not_tried("The workers do not crowd the cores.");
  }

  [[nodiscard]] ScriptIdea persistent_workers() const {
    if (workers_ == 0 || point_->loader.persistent) {
      return not_tried(workers_ == 0 ? "There are no workers." : "They are persistent already.");
    }
    const LoaderProfile& loader = point_->loader;
    if (loader.total("epoch_start") + loader.total("epoch_end") <
        kNotableWait * point_->loop().seconds) {
      return not_tried("Starting and ending epochs took under 5% of the time that was measured.");
    }
    ScriptIdea idea =
        with_argument("persistent_workers", true, "Keep the workers from epoch to epoch");
    idea.fix.remark =
        "That is for a long run, since they still start once. They do not see later changes to the "
        "dataset, and worker_init_fn runs only once.";
    return idea;
  }

  [[nodiscard]] ScriptIdea prefetch() const {
    if (workers_ == 0 || !waits_) {
      return not_tried(workers_ == 0 ? "There are no workers." : kKeepsUp);
    }
    const double busy = loader_->cpu / loader_->wall;
    if (cores_are_full_ || point_->script.has_finding("idle_workers") ||
        (busy > 0.9 && loader_->items_per_second < 1.1 * analysis_->measured.items_per_second)) {
      return not_tried("The workers do not stop for lack of room in their queues.");
    }
    const int factor = 4 * point_->record.prefetch;
    const double bytes = point_->ranks * workers_ * factor * point_->loader.batch_bytes();
    if (bytes > static_cast<double>(machine_->available_bytes) / 4) {
      return not_tried(fmt::format("It would hold {} of batches.", bytes_text(bytes)));
    }
    return with_argument("prefetch_factor", std::int64_t{factor},
                         fmt::format("Let each worker get {} batches ahead", factor));
  }

  [[nodiscard]] ScriptIdea pinned_memory() const {
    if (point_->record.gpu.empty() || point_->record.pinned) {
      return not_tried(point_->record.pinned ? "The batches are pinned already."
                                             : "The script uses no GPU.");
    }
    ScriptIdea idea = with_argument("pin_memory", true, "Copy the batches from pinned memory");
    idea.fix.remark =
        "non_blocking=True in the script's copies, which was not tried, may add to it.";
    return idea;
  }

  [[nodiscard]] ScriptIdea fetch_threads() const {
    constexpr double kMostThreads = 32;
    const LoopRecord& record = point_->record;
    if (!waits_ || !loader_sleeps()) {
      return not_tried(waits_ ? "The loader computes, and hardly waits for its reads." : kKeepsUp);
    }
    if (!record.can_fetch_in_threads || point_->loader.batch_size() < 2) {
      return not_tried("The dataset is a stream, or is not asked for several single items.");
    }
    const auto count = static_cast<int>(
        std::clamp(std::ceil(2 * threads_needed() / std::max(workers_, 1)), 2.0,
                   std::min(std::ceil(point_->loader.batch_size()), kMostThreads)));
    return {{.action = fmt::format("Fetch each batch's items in {} threads", count),
             .code = fmt::format("class {}: __getitems__ = lambda self, indexes: "
                                 "list(ThreadPoolExecutor({}).map(self.__getitem__, indexes))",
                                 record.dataset, count),
             .remark = "__getitem__ must be safe to call from several threads.",
             .settings = {{"fetch_threads", std::to_string(count)}}},
            ScriptSettings{.fetch_threads = count}};
  }

  // Of the time that goes to fetching items.
  [[nodiscard]] double pillows_share() const {
    double all = 0;
    double pillow = 0;
    for (const auto& [stack, time] : point_->loader.stacks) {
      if (stack.phase == (workers_ > 0 ? "fetch" : "wait")) {
        all += time.seconds;
        pillow += stack.inside.starts_with("PIL.") ? time.seconds : 0;
      }
    }
    return all > 0 ? pillow / all : 0;
  }

  [[nodiscard]] ScriptIdea native_decode() const {
    if (!waits_ || pillows_share() < 0.2) {
      return not_tried(waits_ ? "Little of the loader's time goes to Pillow." : kKeepsUp);
    }
    if (point_->record.random_crop.empty()) {
      return not_tried(
          "The dataset has no transform that begins with a bilinear RandomResizedCrop.");
    }
    return {
        {.action = "Decode only each JPEG's crop, with Funnel's decoder",
         .changes = "pixels",
         .code = fmt::format(
             "load = funnel_bench.DecodeRandomCrop({}).image  # {}, and drop RandomResizedCrop",
             point_->record.random_crop,
             point_->record.dataset == "ImageFolder"
                 ? "pass ImageFolder(..., loader=load)"
                 : R"(use load(path) for Image.open(path).convert("RGB"))"),
         .remark = "The crops stay the same, and the pixels nearly so. It needs Funnel's wheel.",
         .settings = {{"native_decode", "true"}}},
        ScriptSettings{.native_decode = true}};
  }

  [[nodiscard]] ScriptIdea inner_threads() const {
    // Then the CPU time passes the wall time, or more threads want a core than there are.
    const bool has_pools = analysis_->stages[1].record.inner_threads > 1 ||
                           loader_->cpu + loader_->without_core > 1.1 * loader_->wall;
    if (workers_ == 0 || !(cores_are_full_ || has_pools)) {
      return not_tried("No thread pool competes with the workers for the cores.");
    }
    ScriptIdea idea{{.action = "Give each process one inner thread"}, ScriptSettings{}};
    for (const char* name : {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                             "OPENCV_FOR_THREADS_NUM", "RAYON_NUM_THREADS"}) {
      idea.settings->variables[name] = idea.fix.settings[name] = "1";
      idea.fix.code += (idea.fix.code.empty() ? "export " : " ") + std::string(name) + "=1";
    }
    return idea;
  }

  const ScriptPoint* point_;
  const Analysis* analysis_;
  const Machine* machine_;
  const StageCost* loader_;
  int workers_;
  // For each rank.
  double cores_;
  bool waits_;
  bool cores_are_full_;
};

}  // namespace

std::vector<ScriptIdea> script_ideas(const ScriptPoint& point, const Analysis& analysis,
                                     const Machine& machine) {
  return ScriptIdeas(point, analysis, machine).all();
}

double bytes_per_worker(const ScriptPoint& point) {
  double most = 0;
  for (const auto& [index, worker] : point.loader.worker_profiles) {
    most = std::max(most, worker.memory.empty() ? 0 : worker.memory.back().private_bytes);
  }
  return most + ((std::max(point.record.prefetch, 2) + 1) * point.loader.batch_bytes());
}

}  // namespace funnel::advise
