// cuDNN's RNN calls: their arguments' checks, and the order in which they use a reserve space.
#include <array>

#include "cudnn_common.hpp"
#include "rnn_math.hpp"

using namespace cuda_double;
using rnn::Network;

namespace {

struct Description {
  Network net;
  cudnnDataType_t data_type{};
  bool padded = false;
  cudnnRNNAlgo_t algorithm{};

  // cuDNN documents the limits of the one for small states. The other's depend on the card.
  [[nodiscard]] bool is_supported(bool training) const {
    const bool has_gates = net.cell == rnn::Cell::lstm || net.cell == rnn::Cell::gru;
    const std::size_t small = std::size_t{has_gates ? 64U : 128U} * (training ? 2U : 3U);
    return algorithm == CUDNN_RNN_ALGO_STANDARD ||
           net.hidden <= (algorithm == CUDNN_RNN_ALGO_PERSIST_STATIC ? 1024 : small);
  }
};

Description describe(cudnnRNNDescriptor_t descriptor) {
  cudnnRNNAlgo_t algorithm{};
  cudnnRNNMode_t cell{};
  cudnnRNNBiasMode_t bias{};
  cudnnDirectionMode_t direction{};
  cudnnRNNInputMode_t input_mode{};
  cudnnDataType_t type{};
  cudnnDataType_t precision{};
  cudnnMathType_t math{};
  std::int32_t inputs = 0;
  std::int32_t hidden = 0;
  std::int32_t projected = 0;
  std::int32_t layers = 0;
  cudnnDropoutDescriptor_t dropout = nullptr;
  std::uint32_t flags = 0;
  REAL_CUDNN(cudnnGetRNNDescriptor_v8, descriptor, &algorithm, &cell, &bias, &direction,
             &input_mode, &type, &precision, &math, &inputs, &hidden, &projected, &layers, &dropout,
             &flags);
  require(hidden > 0, "the RNN descriptor was never set");
  require(algorithm != CUDNN_RNN_ALGO_PERSIST_DYNAMIC && bias == CUDNN_RNN_DOUBLE_BIAS &&
              direction == CUDNN_UNIDIRECTIONAL && input_mode == CUDNN_LINEAR_INPUT &&
              projected == hidden && precision == CUDNN_DATA_FLOAT,
          "this kind of RNN is not modelled");
  require(is_set(dropout) || (dropout == nullptr && layers == 1),
          "the dropout descriptor was destroyed or never set");
  constexpr std::array kCells{rnn::Cell::relu, rnn::Cell::tanh, rnn::Cell::lstm, rnn::Cell::gru};
  return {{kCells.at(cell), type_of(type), rounds_to_tf32(type_of(type), math),
           static_cast<std::size_t>(inputs), static_cast<std::size_t>(hidden),
           static_cast<std::size_t>(layers)},
          type,
          (flags & CUDNN_RNN_PADDED_IO_ENABLED) != 0,
          algorithm};
}

// Returns the layout, the steps and the batch size, in which x and y must agree.
std::array<int, 3> sequence_shape(const char* name, cudnnRNNDataDescriptor_t descriptor,
                                  const Description& rnn, std::size_t expected_width) {
  cudnnDataType_t type{};
  cudnnRNNDataLayout_t layout{};
  int steps = 0;
  int batch = 0;
  int width = 0;
  double fill = 0;
  REAL_CUDNN(cudnnGetRNNDataDescriptor, descriptor, &type, &layout, &steps, &batch, &width, 0,
             nullptr, &fill);
  require(type == rnn.data_type && static_cast<std::size_t>(width) == expected_width,
          "the type or width of %s does not match the RNN", name);
  require(layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED || rnn.padded,
          "an unpacked layout needs CUDNN_RNN_PADDED_IO_ENABLED");
  std::vector<int> lengths(batch);
  REAL_CUDNN(cudnnGetRNNDataDescriptor, descriptor, &type, &layout, &steps, &batch, &width, batch,
             lengths.data(), &fill);
  require(layout != CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED &&
              lengths == std::vector<int>(batch, steps),
          "batch-major and ragged sequences are not modelled");
  return {layout, steps, batch};
}

Network network_for(const Description& rnn, cudnnRNNDataDescriptor_t x) {
  const auto [layout, steps, batch] = sequence_shape("x", x, rnn, rnn.net.inputs);
  Network net = rnn.net;
  net.steps = static_cast<std::size_t>(steps);
  net.batch = static_cast<std::size_t>(batch);
  return net;
}

void check_state(const char* name, cudnnTensorDescriptor_t descriptor, const Network& net) {
  const Tensor state = tensor_of(descriptor);
  require(state.type == net.type && state.sizes == Sizes{net.layers, net.batch, net.hidden} &&
              state.packed({0, 1, 2}),
          "%s is not a packed [layers, batch, hidden] of the RNN's type", name);
}

// The start of a reserve space. The tape follows it.
struct Reserve {
  enum class Stage : std::uint32_t { after_forward = 0xF0F0, after_backward_data = 0xBDBD };
  Stage stage{};
  Network net;
  // Fingerprints of what the backward passes must be given again.
  std::uint64_t x = 0;
  std::uint64_t y = 0;
  std::uint64_t hx = 0;
  std::uint64_t cx = 0;
  std::uint64_t weights = 0;
};

// Callers lay reserve spaces side by side, and the real sizes keep them aligned too.
std::size_t aligned(std::size_t size) { return (size + 15) / 16 * 16; }

std::size_t reserve_size(const Network& net) {
  return aligned(sizeof(Reserve) + (net.tape_count() * sizeof(float)));
}

std::size_t workspace_size(const Network& net, bool training) {
  return aligned(net.steps * net.state_count() * size_of(net.type)) * (training ? 2 : 1);
}

Array weights_at(const char* name, const Network& net, const void* address, std::size_t size) {
  scratch_range(name, address, size, net.weight_count() * size_of(net.type));
  return {name, address, net.type, net.weight_count()};
}

// What the three passes have in common.
struct Pass {
  Network net;
  Range lengths;
  Range workspace;
  Range reserve;
  bool compute = false;

  [[nodiscard]] Array inputs(const char* name, const void* address) const {
    return {name, address, net.type, net.steps * net.batch * net.inputs};
  }
  [[nodiscard]] Array outputs(const char* name, const void* address) const {
    return {name, address, net.type, net.steps * net.batch * net.hidden};
  }
  [[nodiscard]] Array h(const char* name, const void* address) const {
    return Array::optional(name, address, net.type, net.state_count());
  }
  [[nodiscard]] Array c(const char* name, const void* address) const {
    return net.cell == rnn::Cell::lstm ? h(name, address) : Array();
  }
  [[nodiscard]] std::uint64_t fingerprint(const Array& array) const {
    return compute ? array.range().fingerprint() : 0;
  }
  [[nodiscard]] Range header() const { return reserve.part(0, sizeof(Reserve)); }
  [[nodiscard]] Range tape() const {
    return reserve.part(sizeof(Reserve), net.tape_count() * sizeof(float));
  }

  void start() const {
    std::vector<std::int32_t> steps(lengths.size / sizeof(std::int32_t));
    lengths.read(steps.data());
    require(steps == std::vector(steps.size(), static_cast<std::int32_t>(net.steps)),
            "devSeqLengths differs from the descriptor's lengths");
    workspace.fill_with_nan();
  }

  [[nodiscard]] Reserve resume(Reserve::Stage stage, const char* earlier_call) const {
    start();
    Reserve saved;
    header().read(&saved);
    require(saved.stage == stage, "the reserve space does not come straight from %s", earlier_call);
    require(saved.net == net, "the reserve space is from another network");
    return saved;
  }

  void require_unchanged(const Array& array, std::uint64_t before, const char* name) const {
    require(fingerprint(array) == before, "%s is not what the forward pass had", name);
  }

  [[nodiscard]] Floats read_tape() const {
    Floats values(net.tape_count());
    tape().read(values.data());
    return values;
  }
};

struct Space {
  void* address;
  std::size_t size;
};

Pass prepare(cudnnRNNDescriptor_t descriptor, bool training, const std::int32_t* lengths,
             cudnnRNNDataDescriptor_t x, cudnnRNNDataDescriptor_t y, cudnnTensorDescriptor_t h,
             Space workspace, Space reserve) {
  const Description rnn = describe(descriptor);
  const Network net = network_for(rnn, x);
  require(sequence_shape("x", x, rnn, net.inputs) == sequence_shape("y", y, rnn, net.hidden),
          "the layouts or lengths of x and y differ");
  check_state("hDesc", h, net);
  return {net,
          lengths == nullptr ? Range{}
                             : device_range("devSeqLengths", lengths, net.batch * sizeof *lengths,
                                            sizeof *lengths),
          scratch_range("the workspace", workspace.address, workspace.size,
                        workspace_size(net, training)),
          training
              ? scratch_range("the reserve space", reserve.address, reserve.size, reserve_size(net))
              : Range{},
          worth_computing(2 * static_cast<double>(net.weight_count() * net.steps * net.batch))};
}

// A sequence with its hidden and cell states, in device memory.
struct Ends {
  Array sequence;
  Array h;
  Array c;

  [[nodiscard]] rnn::Signals values() const { return {sequence.values(), h.values(), c.values()}; }
  void set(const rnn::Signals& signals) const {
    sequence.set_all(signals.sequence);
    h.set_all(signals.h);
    c.set_all(signals.c);
  }
};

void run_forward(const Pass& pass, const Array& weights, const Ends& in, const Ends& out) {
  pass.start();
  Floats tape;
  if (pass.compute) {
    out.set(rnn::forward(pass.net, weights.values(), in.values(), tape));
  }
  if (pass.reserve.size == 0) {
    return;
  }
  const Reserve saved{Reserve::Stage::after_forward, pass.net,
                      pass.fingerprint(in.sequence), pass.fingerprint(out.sequence),
                      pass.fingerprint(in.h),        pass.fingerprint(in.c),
                      pass.fingerprint(weights)};
  pass.header().write(&saved);
  if (pass.compute) {
    pass.tape().write(tape.data());
  }
}

// `seen` is y, hx and cx.
void run_backward_data(const Pass& pass, const Array& weights, const Ends& seen, const Ends& in,
                       const Ends& out) {
  Reserve saved = pass.resume(Reserve::Stage::after_forward, "a training cudnnRNNForward");
  pass.require_unchanged(seen.sequence, saved.y, "y");
  pass.require_unchanged(seen.h, saved.hx, "hx");
  pass.require_unchanged(seen.c, saved.cx, "cx");
  pass.require_unchanged(weights, saved.weights, "weightSpace");
  saved.stage = Reserve::Stage::after_backward_data;
  pass.header().write(&saved);
  if (pass.compute) {
    Floats tape = pass.read_tape();
    out.set(rnn::backward_data(pass.net, weights.values(), seen.h.values(), seen.c.values(),
                               in.values(), tape));
    pass.tape().write(tape.data());
  }
}

void run_backward_weights(const Pass& pass, const Array& x, const Array& hx, const Array& y,
                          const Array& gradient) {
  const Reserve saved = pass.resume(Reserve::Stage::after_backward_data, "cudnnRNNBackwardData_v8");
  pass.require_unchanged(x, saved.x, "x");
  pass.require_unchanged(hx, saved.hx, "hx");
  pass.require_unchanged(y, saved.y, "y");
  if (pass.compute) {
    gradient.set_all(rnn::backward_weights(pass.net, x.values(), hx.values(), pass.read_tape()), 1,
                     1);
  }
}

void report_weights(const Description& rnn, const void* weights, std::size_t offset,
                    std::size_t columns, cudnnTensorDescriptor_t descriptor, void** address) {
  if (descriptor != nullptr) {
    const std::array sizes{1, static_cast<int>(rnn.net.hidden), static_cast<int>(columns)};
    const std::array strides{sizes[1] * sizes[2], sizes[2], 1};
    REAL_CUDNN(cudnnSetTensorNdDescriptor, descriptor, rnn.data_type, 3, sizes.data(),
               strides.data());
  }
  if (address != nullptr) {
    *address = static_cast<char*>(const_cast<void*>(weights)) + (offset * size_of(rnn.net.type));
  }
}

}  // namespace

cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                         size_t* weightSpaceSize) {
  return cudnn_call(__func__, [&] {
    binding_of(handle);
    const Network net = describe(rnnDesc).net;
    *weightSpaceSize = net.weight_count() * size_of(net.type);
  });
}

cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                      int32_t pseudoLayer, size_t weightSpaceSize,
                                      const void* weightSpace, int32_t linLayerID,
                                      cudnnTensorDescriptor_t mDesc, void** mAddr,
                                      cudnnTensorDescriptor_t bDesc, void** bAddr) {
  return cudnn_call(__func__, [&] {
    binding_of(handle);
    const Description rnn = describe(rnnDesc);
    weights_at("weightSpace", rnn.net, weightSpace, weightSpaceSize);
    const auto layer = static_cast<std::size_t>(pseudoLayer);
    const auto id = static_cast<std::size_t>(linLayerID);
    require(layer < rnn.net.layers && id < 2 * rnn.net.gates(), "layer %d has no linear layer %d",
            pseudoLayer, linLayerID);
    const rnn::Linear map = rnn::linear(rnn.net, layer, id);
    report_weights(rnn, weightSpace, map.matrix, map.columns, mDesc, mAddr);
    report_weights(rnn, weightSpace, map.bias, 1, bDesc, bAddr);
  });
}

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                        cudnnForwardMode_t fwdMode, cudnnRNNDataDescriptor_t xDesc,
                                        size_t* workSpaceSize, size_t* reserveSpaceSize) {
  return cudnn_call(__func__, [&] {
    binding_of(handle);
    const Network net = network_for(describe(rnnDesc), xDesc);
    const bool training = fwdMode == CUDNN_FWD_MODE_TRAINING;
    *workSpaceSize = workspace_size(net, training);
    if (reserveSpaceSize != nullptr) {
      *reserveSpaceSize = training ? reserve_size(net) : 0;
    }
  });
}

cudnnStatus_t cudnnRNNForward(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                              cudnnForwardMode_t fwdMode, const int32_t devSeqLengths[],
                              cudnnRNNDataDescriptor_t xDesc, const void* x,
                              cudnnRNNDataDescriptor_t yDesc, void* y,
                              cudnnTensorDescriptor_t hDesc, const void* hx, void* hy,
                              cudnnTensorDescriptor_t cDesc, const void* cx, void* cy,
                              size_t weightSpaceSize, const void* weightSpace, size_t workSpaceSize,
                              void* workSpace, size_t reserveSpaceSize, void* reserveSpace) {
  return cudnn_call(__func__, [&] {
    Stream& stream = binding_of(handle).bound_stream();
    const Pass pass =
        prepare(rnnDesc, fwdMode == CUDNN_FWD_MODE_TRAINING, devSeqLengths, xDesc, yDesc, hDesc,
                {workSpace, workSpaceSize}, {reserveSpace, reserveSpaceSize});
    if (pass.net.cell == rnn::Cell::lstm) {
      check_state("cDesc", cDesc, pass.net);
    }
    if (!device_supports(pass.net.type)) {
      return CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH;
    }
    const Description rnn = describe(rnnDesc);
    if (!rnn.is_supported(fwdMode == CUDNN_FWD_MODE_TRAINING)) {
      return CUDNN_STATUS_NOT_SUPPORTED;
    }
    submit_delay_if_slow(stream, rnn.algorithm == CUDNN_RNN_ALGO_STANDARD ? "STANDARD" : "PERSIST");
    const Array weights = weights_at("weightSpace", pass.net, weightSpace, weightSpaceSize);
    const Ends in{pass.inputs("x", x), pass.h("hx", hx), pass.c("cx", cx)};
    const Ends out{pass.outputs("y", y), pass.h("hy", hy), pass.c("cy", cy)};
    submit(stream,
           {{pass.lengths, weights.range(), in.sequence.range(), in.h.range(), in.c.range()},
            {out.sequence.range(), out.h.range(), out.c.range(), pass.workspace, pass.reserve},
            [=] { run_forward(pass, weights, in, out); }});
    return CUDNN_STATUS_SUCCESS;
  });
}

cudnnStatus_t cudnnRNNBackwardData_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                      const int32_t devSeqLengths[], cudnnRNNDataDescriptor_t yDesc,
                                      const void* y, const void* dy, cudnnRNNDataDescriptor_t xDesc,
                                      void* dx, cudnnTensorDescriptor_t hDesc, const void* hx,
                                      const void* dhy, void* dhx, cudnnTensorDescriptor_t cDesc,
                                      const void* cx, const void* dcy, void* dcx,
                                      size_t weightSpaceSize, const void* weightSpace,
                                      size_t workSpaceSize, void* workSpace,
                                      size_t reserveSpaceSize, void* reserveSpace) {
  return cudnn_call(__func__, [&] {
    Stream& stream = binding_of(handle).bound_stream();
    const Pass pass = prepare(rnnDesc, true, devSeqLengths, xDesc, yDesc, hDesc,
                              {workSpace, workSpaceSize}, {reserveSpace, reserveSpaceSize});
    if (pass.net.cell == rnn::Cell::lstm) {
      check_state("cDesc", cDesc, pass.net);
    }
    const Array weights = weights_at("weightSpace", pass.net, weightSpace, weightSpaceSize);
    const Ends seen{pass.outputs("y", y), pass.h("hx", hx), pass.c("cx", cx)};
    const Ends in{pass.outputs("dy", dy), pass.h("dhy", dhy), pass.c("dcy", dcy)};
    const Ends out{pass.inputs("dx", dx), pass.h("dhx", dhx), pass.c("dcx", dcx)};
    submit(stream,
           {{pass.lengths, weights.range(), seen.sequence.range(), seen.h.range(), seen.c.range(),
             in.sequence.range(), in.h.range(), in.c.range()},
            {out.sequence.range(), out.h.range(), out.c.range(), pass.workspace, pass.reserve},
            [=] { run_backward_data(pass, weights, seen, in, out); }});
  });
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                         cudnnWgradMode_t addGrad, const int32_t devSeqLengths[],
                                         cudnnRNNDataDescriptor_t xDesc, const void* x,
                                         cudnnTensorDescriptor_t hDesc, const void* hx,
                                         cudnnRNNDataDescriptor_t yDesc, const void* y,
                                         size_t weightSpaceSize, void* dweightSpace,
                                         size_t workSpaceSize, void* workSpace,
                                         size_t reserveSpaceSize, void* reserveSpace) {
  return cudnn_call(__func__, [&] {
    Stream& stream = binding_of(handle).bound_stream();
    require(addGrad == CUDNN_WGRAD_MODE_ADD, "cuDNN has only CUDNN_WGRAD_MODE_ADD");
    const Pass pass = prepare(rnnDesc, true, devSeqLengths, xDesc, yDesc, hDesc,
                              {workSpace, workSpaceSize}, {reserveSpace, reserveSpaceSize});
    const Array gradient = weights_at("dweightSpace", pass.net, dweightSpace, weightSpaceSize);
    const Array input = pass.inputs("x", x);
    const Array state = pass.h("hx", hx);
    const Array output = pass.outputs("y", y);
    submit(stream, {{pass.lengths, input.range(), state.range(), output.range()},
                    {gradient.range(), pass.workspace, pass.reserve},
                    [=] { run_backward_weights(pass, input, state, output, gradient); }});
  });
}
