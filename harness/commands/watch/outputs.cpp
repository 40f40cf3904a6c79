#include "commands/watch/outputs.hpp"

#include <fmt/core.h>

#include "base/console.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "results/file/json_file.hpp"
#include "views/watch/views.hpp"

namespace funnel::watch {

namespace {

bool is_recording(const std::filesystem::path& file) {
  return is_json_with(file, "/watch_schema_version");
}

bool is_process_list(const std::filesystem::path& file) {
  return head_of(file) == candidates_json({}) || is_json_with(file, "/processes/0/cores_used");
}

// PyTorch's profiler and others write this format too, but not with these counters first.
bool is_trace(const std::filesystem::path& file) {
  const std::string head = head_of(file);
  return head == trace_json({}) ||
         head.starts_with(R"({"traceEvents":[{"ph":"C","name":"cores used",)");
}

}  // namespace

Outputs::Outputs(const WatchOptions& options) {
  const bool has_job = options.pid || !options.command.empty();
  if (options.trace && !has_job) {
    reject("--trace needs --pid or a command.");
  }
  if (options.output && options.trace &&
      link_target(*options.output) == link_target(*options.trace)) {
    reject("-o and --trace name the same file.");
  }
  if (options.output) {
    output_.emplace(*options.output,
                    has_job || options.from_python
                        ? FileKind{"a recording of funnel watch", is_recording}
                        : FileKind{"funnel watch's list of processes", is_process_list});
  }
  if (options.trace) {
    trace_.emplace(*options.trace, FileKind{"a trace of funnel watch", is_trace});
  }
}

void Outputs::save(const std::string& json) {
  if (output_) {
    output_->save(json);
    tell(printable(fmt::format("\nSaved {}\n", output_->path().string())));
  }
}

void Outputs::save_trace(const Recording& recording) {
  if (trace_) {
    trace_->save(trace_json(recording));
    tell(printable(fmt::format("Saved {}, for ui.perfetto.dev\n", trace_->path().string())));
  }
}

}  // namespace funnel::watch
