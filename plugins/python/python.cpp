// Runs a function of the user's, in one process of their own interpreter for each worker.
#include <memory>
#include <utility>

#include "base/clock.hpp"
#include "functions.hpp"
#include "worker.hpp"

namespace funnel::python {

namespace {

class Python {
 public:
  struct Shared : Code {
    explicit Shared(const Setup& setup) : Code(setup, users_settings(setup)) {}

    std::unique_ptr<Functions> functions =
        role() == Role::model ? nullptr : std::make_unique<Functions>();
  };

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
            interpreter_param()}};
  }

  static void describe_input(const Setup& setup, funnel_buffer& input) {
    if (role_of(setup) == Role::model) {
      input = tensor_format(FUNNEL_DTYPE_FLOAT32, {3, setup->image_size, setup->image_size},
                            FUNNEL_LAYOUT_CHW);
    }
  }

  static void configure(const Setup& setup, funnel_traits& traits, funnel_buffer& /*output*/) {
    // The user's code is too slow to load for every point, so only its settings are checked.
    traits.gives_kind = users_settings(setup).kind;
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

  Python(const Setup& setup, const Shared& code) : code_(&code), worker_(setup, code) {
    setup.fact(FUNNEL_FACT_DESCRIPTION, code.label());
  }
  ~Python() {
    if (code_->functions) {
      code_->functions->follow(worker_.pid(), {});
    }
  }
  Python(const Python&) = delete;
  Python& operator=(const Python&) = delete;

  void before_slice(const Slice& /*slice*/) { worker_.restart_meter(); }

  void process(const Call& call) {
    Answer reply = worker_.run(call);
    if (code_->functions && !reply.extras.contains("parts")) {
      add_sampled_parts(call, reply);
    }
    if (code_->role() == Role::model && !std::exchange(is_described_, true)) {
      const bool on_gpu = !reply.extras["facts"].empty();
      call.fact(FUNNEL_FACT_DESCRIPTION, code_->label() + (on_gpu ? " on the GPU" : " on the CPU"));
      if (on_gpu) {
        call.fact(FUNNEL_FACT_CAVEAT, "Its Python code and its copies count as the GPU's time.");
      }
    }
  }

 private:
  // Samples come late and are few, so each call's time is split by the shares so far.
  void add_sampled_parts(const Call& call, const Answer& reply) {
    if (const bool has_children = reply.extras.contains("children");
        has_children || next_look_ == 0) {
      auto pids =
          has_children ? reply.extras.at("children").get<std::vector<int>>() : std::vector<int>{};
      pids.push_back(worker_.pid());
      code_->functions->follow(worker_.pid(), std::move(pids));
    }
    if (const double now = wall_seconds(); now > next_look_) {
      shares_ = code_->functions->shares();
      next_look_ = now + 0.05;
    }
    for (const auto& [name, share] : shares_) {
      call.add_part_time(name.c_str(), share * static_cast<double>(reply.own_ns) * 1e-9);
    }
  }

  const Shared* code_;
  Worker worker_;
  Functions::Shares shares_;
  double next_look_ = 0;
  bool is_described_ = false;
};

}  // namespace

}  // namespace funnel::python

FUNNEL_PLUGIN(funnel::python::Python)
