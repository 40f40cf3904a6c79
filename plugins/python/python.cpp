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
  if (code.role() != Role::dataset || code.gives_batches()) {
    return Reads::ignored;
  }
  return code.uses_root() && storage_reads_are_counted(setup->dataset_path) ? Reads::counted
                                                                            : Reads::uncertain;
}

void report_extras(const Call& call, const Json& extras) {
  if (extras.is_null()) {
    return;
  }
  const auto each = [&extras](const char* kind, const auto& report) {
    if (const auto found = extras.find(kind); found != extras.end()) {
      for (const auto& [name, value] : found->items()) {
        report(name.c_str(), value);
      }
    }
  };
  each("parts", [&call](const char* name, double seconds) { call.add_part_time(name, seconds); });
  each("counters", [&call](const char* name, double amount) { call.add_counter(name, amount); });
  each("facts", [&call](const char* key, const Json& value) { call.fact(key, value); });
  each("warnings", [&call](const char* id, const Json& message) { call.warn(id, message); });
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
      traits.flags = FUNNEL_TRAIT_SHARES_BUFFERS | FUNNEL_TRAIT_TAKES_ANY_BATCH |
                     FUNNEL_TRAIT_READS_ATTACHMENTS;
      traits.takes_kinds = FUNNEL_KIND_IMAGE | FUNNEL_KIND_TENSOR;
    } else {
      traits.flags = FUNNEL_TRAIT_READS_ATTACHMENTS;
    }
  }

  Python(const Setup& setup, const Code& code)
      : code_(&code),
        kind_(kind_given(setup)),
        process_(code.new_worker(setup)),
        meter_(process_->pid(), reads_of(setup, code)) {
    process_->ask({{"do", "start"},
                   {"seed", setup->seed + setup->worker_index},
                   {"sweep", {{"batch_size", setup->batch_size}, {"workers", setup->workers}}},
                   {"wants_bytes", kind_ == FUNNEL_KIND_BYTES},
                   {"is_unread", (setup->flags & FUNNEL_SETUP_OUTPUT_IS_UNREAD) != 0},
                   {"fields_are_read", (setup->flags & FUNNEL_SETUP_ATTACHMENTS_ARE_READ) != 0}},
                  std::array{inbox_.fd(), outbox_.fd()});
    restart_meter();
    setup.fact(FUNNEL_FACT_DESCRIPTION, code.label());
  }

  // A loader's own workers would outlive a process that is only killed.
  ~Python() {
    try {
      if (code_->gives_batches()) {
        process_->ask({{"do", "stop"}});
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): it has died already
    }
  }
  Python(const Python&) = delete;
  Python& operator=(const Python&) = delete;

  void before_slice(const Slice& /*slice*/) { restart_meter(); }

  void process(const Call& call) {
    const auto start = std::chrono::steady_clock::now();
    const Answer reply = code_->role() == Role::model ? step(call) : item(call);
    meter_.report(call, reply.cpu_ns, reply.absent_ns);
    report_extras(call, reply.extras);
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
      const std::span<const std::uint8_t> attached = call.attached();
      const std::span<std::uint8_t> inbox = inbox_.view(input.size() + attached.size());
      std::ranges::copy(attached, std::ranges::copy(input, inbox.begin()).out);
      request.attached_bytes = attached.size();
      request.bytes = input.size();
      request.format = to_message(call.input().raw());
    }
    Answer reply = ask_about(call, request);
    if (reply.format.dtype != Format::kNothing) {
      const std::span<std::uint8_t> output = call.output(from_message(reply.format, kind_)).bytes();
      const std::span<const std::uint8_t> outbox =
          outbox_.view(output.size() + reply.attached_bytes);
      std::ranges::copy(outbox.first(output.size()), output.begin());
      if (reply.attached_bytes > 0) {
        call.attach(outbox.subspan(output.size()));
      }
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
      if (code_->role() != Role::dataset || code_->gives_batches()) {
        throw;
      }
      throw std::runtime_error("at " + code_->item_name(call.id()) + ", " + error.what());
    }
  }

  Answer step(const Call& call) {
    const funnel_buffer& batch = call.input().raw();
    // The inbox has the labels, the sizes of the attachments, and then those.
    std::uint64_t attached_bytes = 0;
    for (std::uint64_t index = 0; index < call->count; ++index) {
      attached_bytes += call.attached(index).size();
    }
    const std::size_t list_bytes = call->count * sizeof(std::int64_t);
    const std::span<std::uint8_t> inbox = inbox_.view((2 * list_bytes) + attached_bytes);
    auto* labels = reinterpret_cast<std::int64_t*>(inbox.data());
    auto end = inbox.subspan(2 * list_bytes).begin();
    for (std::uint64_t index = 0; index < call->count; ++index) {
      labels[call->count + index] = std::ssize(call.attached(index));
      end = std::ranges::copy(call.attached(index), end).out;
    }
    // A loss function would refuse -1, which stands for no label.
    std::transform(call->labels, call->labels + call->count, labels,
                   [](std::int64_t label) { return std::max<std::int64_t>(label, 0); });
    Answer reply = process_->call({.offset = batch.fd_offset,
                                   .bytes = batch.bytes,
                                   .attached_bytes = attached_bytes,
                                   .format = to_message(batch)},
                                  std::array{static_cast<int>(batch.fd)});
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
