#include "stage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "inputs.hpp"
#include "placement.hpp"

namespace funnel::onnx {

namespace {

// Planning asks for each point, and a model may take seconds to load.
const InputSpec& first_input(const Setup& setup) {
  static std::map<std::string, InputSpec> known;
  const std::string file = setup.text("file");
  if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored)) {
    throw BadInput(file + " does not exist");
  }
  const Runtime& runtime = Runtime::of(setup);
  if (!known.contains(file)) {
    known[file] = Session(runtime, file, {}).inputs().front();
  }
  return known.at(file);
}

bool reads_batch(const Setup& setup) {
  return setup.boolean("use_input") && !setup.input_is_generated();
}

std::int64_t open_side(const Setup& setup, const InputSpec& input) {
  return input.shape.size() == 4 ? setup->image_size : setup.integer("length");
}

}  // namespace

Declaration Onnx::declaration(const char* backend) {
  return {.stage = "onnx",
          .backend = backend,
          .help = "Runs an ONNX model in inference, on the ONNX Runtime that pip installed.",
          .role = FUNNEL_ROLE_BATCH,
          .flags = FUNNEL_TRAIT_REPORTS_LATENCY,
          .takes = FUNNEL_KIND_IMAGE | FUNNEL_KIND_TENSOR,
          .params = {
              Param::path("file", nullptr, "The model."),
              Param::boolean("use_input", "true", "false computes on made-up data, not the batch."),
              Param::integer("length", "128",
                             "For made-up data that is no image: each side that the model leaves "
                             "open, after the batch's.")
                  .range(1, 1e9),
              Param::text("interpreter", nullptr,
                          "A Python, or an environment's folder, that has onnxruntime. Without it, "
                          "python3 on the PATH.")
                  .optional()
                  .tuning(),
              Param::path("library", nullptr, "A libonnxruntime.so to use in place of that one.")
                  .optional()
                  .tuning()}};
}

void Onnx::describe_input(const Setup& setup, funnel_buffer& input) {
  const InputSpec& wanted = first_input(setup);
  input = tensor_format(FUNNEL_DTYPE_FLOAT32, {1});
  if (!setup.input_is_generated() && wanted.shape.size() > 1 &&
      wanted.shape.size() <= FUNNEL_MAX_RANK) {
    const std::vector<std::int64_t> shape = filled(wanted, 1, open_side(setup, wanted)).shape;
    input.rank = std::copy(shape.begin() + 1, shape.end(), input.shape) - input.shape;
  }
}

void Onnx::configure(const Setup& setup, funnel_traits& traits, funnel_buffer& /*output*/) {
  require_batch_size(first_input(setup), setup->batch_size);
  funnel_buffer batch = *setup->input;
  if (!reads_batch(setup)) {
    traits.flags |= FUNNEL_TRAIT_IGNORES_DATA;
  } else if (batch.rank > 0 && batch.rank < FUNNEL_MAX_RANK &&
             batch.dtype != FUNNEL_DTYPE_UNKNOWN) {
    std::shift_right(batch.shape, batch.shape + ++batch.rank, 1);
    batch.shape[0] = setup->batch_size;
    fitted(first_input(setup), batch);
  }
}

Onnx::Onnx(const Setup& setup, std::optional<int> gpu, const std::string& place)
    : gpu_(gpu),
      reads_batch_(reads_batch(setup)),
      scratch_(std::in_place, "funnel-onnx-"),
      session_(Runtime::of(setup), setup.text("file"),
               {gpu, static_cast<int>(setup->inner_threads), scratch_->path() / "profile"}) {
  std::vector<std::string> made_up;
  values_.resize(reads_batch_ ? 1 : 0);
  for (const InputSpec& open : std::span(session_.inputs()).subspan(values_.size())) {
    const InputSpec input = filled(open, setup->batch_size, open_side(setup, open));
    std::vector<std::byte>& data = made_up_.emplace_back(made_up_data(input));
    values_.push_back(session_.tensor(input, data.data(), data.size()));
    made_up.push_back(input.name + " as " + format_text(input));
  }
  const std::string provider = gpu ? "CUDAExecutionProvider" : "CPUExecutionProvider";
  setup.fact(
      FUNNEL_FACT_DESCRIPTION,
      fmt::format("{}, inference by {} on {}",
                  std::filesystem::path(setup.text("file")).filename().string(), provider, place));
  setup.fact("provider", provider);
  // Where exporters put a large model's weights. The harness adds the digests.
  for (const char* ending : {".data", "_data"}) {
    setup.fact(("file:" + setup.text("file") + ending).c_str(), "");
  }
  setup.fact("input", reads_batch_ ? "the batch" : "random data");
  setup.fact(FUNNEL_FACT_LIBRARY, Runtime::of(setup).version());
  if (!made_up.empty()) {
    setup.fact(FUNNEL_FACT_CAVEAT, "It is given made-up data for " + listed(made_up) + ".");
  }
  if (session_.inputs().front().shape.size() != 4) {
    setup.fact(FUNNEL_FACT_ITEM, "item");
  }
}

void Onnx::process(const Call& call) {
  if (const funnel_buffer& batch = *call->input; reads_batch_) {
    values_.front() = session_.tensor(
        fitted(session_.inputs().front(), batch), batch.data, batch.bytes,
        batch.memory == FUNNEL_MEMORY_DEVICE ? std::optional(batch.device) : std::nullopt);
  }
  const double start = wall_seconds();
  session_.run(values_);
  if (gpu_) {
    call.add_device_time(wall_seconds() - start);
  }
  // The first call is a part of the warm-up.
  if (scratch_) {
    report_placement(call);
    scratch_.reset();
  }
}

void Onnx::report_placement(const Call& call) const {
  constexpr std::size_t kMostNamed = 10;
  Placement placement = placement_in(session_.end_profile());
  const std::size_t on_cpu = placement.on_cpu.size();
  call.fact("nodes", std::to_string(placement.nodes));
  call.fact("nodes_on_cpu", std::to_string(on_cpu));
  if (!gpu_ || on_cpu == 0) {
    return;
  }
  if (on_cpu > kMostNamed) {
    placement.on_cpu.resize(kMostNamed);
    placement.on_cpu.emplace_back("others");
  }
  call.warn("cpu_fallback",
            fmt::format("{} of the model's {} nodes fell back to the CPU: {}. Nodes that only "
                        "compute shapes do so by design; each other one costs copies to and from "
                        "the GPU.",
                        on_cpu, placement.nodes, listed(placement.on_cpu)));
}

}  // namespace funnel::onnx
