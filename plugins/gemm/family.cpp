#include "family.hpp"

#include <string>

namespace funnel::model {

namespace {

std::vector<Param> params() {
  constexpr double kMost = 1 << 30;
  return {
      Param::integer("m", nullptr, "The rows of x, for the whole batch; if left out, batch_size.")
          .range(1, kMost)
          .optional(),
      Param::integer("n", "1024", "The columns of w: a dense layer's outputs.").range(1, kMost),
      Param::integer("k", nullptr, "The columns of x; if left out, the input's size, or 1024.")
          .range(1, kMost)
          .optional()};
}

Model model_of(const GemmShape& gemm, std::int64_t batch, const funnel_buffer* input) {
  // Where the rows cannot be dealt out among the items, each item is one number of y.
  const std::int64_t rows = gemm.m % batch == 0 ? gemm.m / batch : 0;
  const auto sample = [rows](std::int64_t columns) {
    return rows > 1 ? tensor_format(FUNNEL_DTYPE_FLOAT32, {rows, columns})
                    : tensor_format(FUNNEL_DTYPE_FLOAT32, {rows == 1 ? columns : 1});
  };
  Model model{.layers = {gemm},
              .wanted_input = sample(gemm.k),
              .output = sample(gemm.n),
              .batch = batch,
              .item = "sample"};
  if (input != nullptr && elements_of(*input) * batch == gemm.m * gemm.k) {
    model.intake = {{1, 1, gemm.m, gemm.k}, {}, input->dtype};
    model.intake->strides = model.intake->packed_strides();
  }
  return model;
}

Model plan(const Setup& setup, const funnel_buffer* input) {
  const std::int64_t batch = setup->batch_size;
  const std::int64_t m = integer_or(setup, "m", batch);
  const std::int64_t given = input == nullptr ? 0 : elements_of(*input) * batch;
  const GemmShape gemm{m, setup.integer("n"),
                       integer_or(setup, "k", given > 0 && given % m == 0 ? given / m : 1024)};
  Model model = model_of(gemm, batch, input);
  const std::string sizes = std::to_string(gemm.k) + "×" + std::to_string(gemm.n);
  model.description = setup.has("m") ? "a " + std::to_string(m) + "×" + std::to_string(gemm.k) +
                                           " by " + sizes + " product"
                                     : "a " + sizes + " dense layer";
  if (setup.has("m")) {
    model.caveat = "With m set, a batch of any size is one product: go by TFLOP/s.";
  }
  return model;
}

std::vector<Model> trials(const Model& /*model*/) {
  std::vector<Model> models;
  // Unequal sizes show a wrong transpose. The second suits tensor cores.
  for (const GemmShape& gemm : {GemmShape{7, 11, 13}, GemmShape{16, 40, 24}}) {
    const funnel_buffer input = tensor_format(FUNNEL_DTYPE_FLOAT32, {gemm.k});
    models.push_back(model_of(gemm, gemm.m, &input));
  }
  return models;
}

}  // namespace

const Family kGemm{"gemm", "Multiplies x [m, k] by w [k, n] for each batch, as a dense layer does.",
                   params, plan, trials};

}  // namespace funnel::model
