#include "family.hpp"

#include <string>

namespace funnel::model {

namespace {

std::vector<Param> params() {
  return {
      Param::text("cell", "lstm", "plain is tanh.").choices({"plain", "lstm", "gru"}),
      Param::integer("hidden", "512", "Units in each layer.").range(1, 65536),
      Param::integer("input_size", nullptr,
                     "Numbers per step; if left out, the input's, or hidden.")
          .range(1, 1 << 24)
          .optional(),
      Param::integer("layers", "1", "Stacked layers.").range(1, 256),
      Param::integer("steps", nullptr, "The sequence's length; if left out, the input's, or 50.")
          .range(1, 65535)
          .optional(),
      Param::boolean("fused", "true",
                     "One library call for the whole sequence. false makes one per step, as a loop "
                     "over a cell does.")};
}

Model model_of(const RnnShape& rnn, const funnel_buffer* input) {
  Model model{.layers = {rnn},
              .wanted_input = tensor_format(FUNNEL_DTYPE_FLOAT32, {rnn.steps, rnn.input_size}),
              .output = tensor_format(FUNNEL_DTYPE_FLOAT32, {rnn.hidden}),
              .output_offset = (rnn.steps - 1) * rnn.batch * rnn.hidden,
              .batch = rnn.batch,
              .item = "sequence"};
  const std::int64_t sample = rnn.steps * rnn.input_size;
  if (input != nullptr && elements_of(*input) == sample) {
    // A batch holds one sequence after another, and the libraries want one step after another.
    model.intake = {{1, rnn.steps, rnn.batch, rnn.input_size},
                    {rnn.batch * sample, rnn.input_size, sample, 1},
                    input->dtype};
  }
  return model;
}

Model plan(const Setup& setup, const funnel_buffer* input) {
  RnnShape rnn{.batch = setup->batch_size,
               .hidden = setup.integer("hidden"),
               .layers = setup.integer("layers"),
               .fused = setup.boolean("fused")};
  std::string name = "LSTM";
  if (setup.text("cell") == "plain") {
    rnn.cell = Cell::plain;
    name = "plain RNN";
  } else if (setup.text("cell") == "gru") {
    rnn.cell = Cell::gru;
    name = "GRU";
  }
  const bool has_rows = input != nullptr && input->rank >= 2;
  const std::int64_t rows =
      has_rows ? input->shape[input->layout == FUNNEL_LAYOUT_CHW ? 1 : 0] : 50;
  rnn.steps = integer_or(setup, "steps", rows);
  const bool divides = input != nullptr && elements_of(*input) % rnn.steps == 0;
  rnn.input_size =
      integer_or(setup, "input_size", divides ? elements_of(*input) / rnn.steps : rnn.hidden);

  Model model = model_of(rnn, input);
  model.description = (rnn.layers > 1 ? std::to_string(rnn.layers) + " layers of " : "one ") +
                      std::to_string(rnn.hidden) + "-unit " + name + " over " +
                      std::to_string(rnn.steps) + (rnn.fused ? " fused steps" : " separate steps");
  return model;
}

std::vector<Model> trials(const Model& model) {
  const auto& timed = std::get<RnnShape>(model.layers.front());
  const RnnShape rnn{timed.cell, 3, 4, 5, 7, 2, timed.fused};
  const funnel_buffer input = tensor_format(FUNNEL_DTYPE_FLOAT32, {rnn.steps, rnn.input_size});
  return {model_of(rnn, &input)};
}

}  // namespace

const Family kRnn{"rnn", "Runs a plain RNN, an LSTM or a GRU over a batch of sequences.", params,
                  plan, trials};

}  // namespace funnel::model
