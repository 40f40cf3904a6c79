// Runs a function of the user's, in one process of their own interpreter for each worker.
#include <algorithm>
#include <array>
#include <chrono>

#include "base/counted_reads.hpp"
#include "code.hpp"
#include "formats.hpp"
#include "meter.hpp"
#include "shared_buffer.hpp"

namespace funnel::python {

namespace {

Reads reads_of(const Setup& setup, const Code& code) {
  if (code.role() != Role::dataset) {
    return Reads::ignored;
  }
  return code.uses_root() && storage_reads_are_counted(setup->dataset_path) ? Reads::counted
                                                                            : Reads::uncertain;
}

class Python {
 public:
  using Shared = Code;

  static Declaration declare() {
    return {
        .stage = "python",
        .backend = "process",
        .help = "Runs your Python transform, dataset or model step, in a process for each worker.",
        .takes = FUNNEL_KIND_ANY,
        .gives = FUNNEL_KIND_TENSOR,
        .params = {
            Param::path("function", nullptr, "What to run, as FILE.py:NAME."),
            Param::text("role", "auto",
                        "With auto, an entry named model is a model, the first is a dataset, and "
                        "any other a transform.")
                .choices({"auto", "transform", "dataset", "model"}),
            Param::json("arguments", "{}", "Keyword arguments for the function."),
            Param::text("input", "auto", "The type in which an image or tensor is handed over.")
                .choices({"auto", "array", "pil", "tensor"})
                .tuning(),
            Param::text("gives", "auto", "With auto, what the next stage takes.")
                .choices({"auto", "bytes", "image", "tensor"}),
            Param::text("interpreter", nullptr,
                        "A Python, or an environment's folder. Without it, python3 on the PATH.")
                .optional()
                .tuning()}};
  }

  static void describe_input(const Setup& setup, funnel_buffer& input) {
    if (role_of(setup) == Role::model) {
      input = tensor_format(FUNNEL_DTYPE_FLOAT32, {3, setup->image_size, setup->image_size},
                            FUNNEL_LAYOUT_CHW);
    }
  }

  static void configure(const Setup& setup, funnel_traits& traits, funnel_buffer& /*output*/) {
    // For their checks. The user's code is too slow to load for every point.
    load_request(setup);
    interpreter_of(setup);
    traits.gives_kind = kind_given(setup);
    if (role_of(setup) == Role::dataset) {
      traits.role = FUNNEL_ROLE_SOURCE;
      traits.flags = FUNNEL_TRAIT_READS_DATASET;
    } else if (role_of(setup) == Role::model) {
      traits.role = FUNNEL_ROLE_BATCH;
      traits.flags = FUNNEL_TRAIT_SHARES_BUFFERS;
      traits.takes_kinds = FUNNEL_KIND_IMAGE | FUNNEL_KIND_TENSOR;
    }
  }

  Python(const Setup& setup, const Code& code)
      : code_(&code),
        kind_(kind_given(setup)),
        process_(code.new_worker(setup)),
        meter_(process_->pid(), reads_of(setup, code)) {
    process_->ask({{"do", "start"}, {"seed", setup->seed + setup->worker_index}},
                  std::array{inbox_.fd(), outbox_.fd()});
    restart_meter();
    setup.fact(FUNNEL_FACT_DESCRIPTION, code.label());
  }

  void before_slice(const Slice& /*slice*/) { restart_meter(); }

  void process(const Call& call) {
    const auto start = std::chrono::steady_clock::now();
    const Answer reply = code_->role() == Role::model ? step(call) : item(call);
    meter_.report(call, reply.cpu_ns, reply.absent_ns);
    if (const auto parts = reply.extras.find("parts"); parts != reply.extras.end()) {
      for (const auto& [name, seconds] : parts->items()) {
        call.add_part_time(name.c_str(), seconds);
      }
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    call.add_part_time("Funnel's hand-over",
                       std::max(0.0, taken.count() - (static_cast<double>(reply.own_ns) * 1e-9)));
    if (kind_ != FUNNEL_KIND_NONE && reply.format.dtype == Format::kNothing) {
      throw Skip(code_->label() + " gave None");
    }
  }

 private:
  void restart_meter() { meter_.restart(process_->ask({{"do", "clock"}}).at("cpu_ns")); }

  Answer item(const Call& call) {
    CallRequest request{.index = call.id()};
    if (code_->role() == Role::transform) {
      // A copy, since Python code is used to changing what it is given.
      const std::span<const std::uint8_t> input = call.input().bytes();
      std::ranges::copy(input, inbox_.view(input.size()).begin());
      request.bytes = input.size();
      request.format = to_message(call.input().raw());
    }
    Answer reply = ask_about(call, request);
    if (reply.format.dtype != Format::kNothing) {
      const std::span<std::uint8_t> output = call.output(from_message(reply.format, kind_)).bytes();
      std::ranges::copy(outbox_.view(output.size()), output.begin());
    }
    if (const auto caveat = reply.extras.find("caveat"); caveat != reply.extras.end()) {
      call.fact(FUNNEL_FACT_CAVEAT, *caveat);
    }
    if (reply.label >= 0) {
      call.set_label(reply.label);
    }
    return reply;
  }

  Answer ask_about(const Call& call, const CallRequest& request) {
    try {
      return process_->call(request);
    } catch (const OutOfMemory&) {
      throw;
    } catch (const std::runtime_error& error) {
      if (code_->role() != Role::dataset) {
        throw;
      }
      throw std::runtime_error("at " + code_->item_name(call.id()) + ", " + error.what());
    }
  }

  Answer step(const Call& call) {
    const funnel_buffer& batch = call.input().raw();
    auto* labels =
        reinterpret_cast<std::int64_t*>(inbox_.view(call->count * sizeof(std::int64_t)).data());
    // A loss function would refuse -1, which stands for no label.
    std::transform(call->labels, call->labels + call->count, labels,
                   [](std::int64_t label) { return std::max<std::int64_t>(label, 0); });
    Answer reply = process_->call(
        {.offset = batch.fd_offset, .bytes = batch.bytes, .format = to_message(batch)},
        std::array{static_cast<int>(batch.fd)});
    for (const auto& [key, value] : reply.extras.at("facts").items()) {
      call.fact(key.c_str(), value);
    }
    if (!std::exchange(is_described_, true)) {
      const bool on_gpu = !reply.extras["facts"].empty();
      call.fact(FUNNEL_FACT_DESCRIPTION, code_->label() + (on_gpu ? " on the GPU" : " on the CPU"));
      if (on_gpu) {
        call.fact(FUNNEL_FACT_CAVEAT, "Its Python code and its copies count as the GPU's time.");
      }
    }
    return reply;
  }

  const Code* code_;
  std::uint32_t kind_;
  SharedBuffer inbox_;
  SharedBuffer outbox_;
  std::unique_ptr<Process> process_;
  Meter meter_;
  bool is_described_ = false;
};

}  // namespace

}  // namespace funnel::python

FUNNEL_PLUGIN(funnel::python::Python)
