// Convolutions through cuDNN's legacy interface, each pass with the algorithm that timed fastest.
#include <algorithm>
#include <array>
#include <optional>

#include "model/cuda/modules/cudnn_session.hpp"

namespace funnel::cuda {

namespace {

using namespace model;

// A pass combines two tensors into a third. Its three functions take them in the same order.
struct Forward {
  using Trial = cudnnConvolutionFwdAlgoPerf_t;
  static constexpr const char* kName = "forward";
  static constexpr std::array kAlgorithms{
      "IMPLICIT_GEMM", "IMPLICIT_PRECOMP_GEMM", "GEMM", "DIRECT", "FFT", "FFT_TILING",
      "WINOGRAD",      "WINOGRAD_NONFUSED"};
  static constexpr auto kWorkspace = cudnnGetConvolutionForwardWorkspaceSize;
  static constexpr auto kFind = cudnnFindConvolutionForwardAlgorithmEx;
  static constexpr auto kRun = cudnnConvolutionForward;
  static auto order(const ConvTensors& is) {
    return std::tuple(is.x.get(), is.w.get(), is.y.get());
  }
};

struct BackwardData {
  using Trial = cudnnConvolutionBwdDataAlgoPerf_t;
  static constexpr const char* kName = "backward-data";
  static constexpr std::array kAlgorithms{"ALGO_0",     "ALGO_1",   "FFT",
                                          "FFT_TILING", "WINOGRAD", "WINOGRAD_NONFUSED"};
  static constexpr auto kWorkspace = cudnnGetConvolutionBackwardDataWorkspaceSize;
  static constexpr auto kFind = cudnnFindConvolutionBackwardDataAlgorithmEx;
  static constexpr auto kRun = cudnnConvolutionBackwardData;
  static auto order(const ConvTensors& is) {
    return std::tuple(is.w.get(), is.y.get(), is.x.get());
  }
};

struct BackwardFilter {
  using Trial = cudnnConvolutionBwdFilterAlgoPerf_t;
  static constexpr const char* kName = "backward-filter";
  static constexpr std::array kAlgorithms{
      "ALGO_0", "ALGO_1", "FFT", "ALGO_3", "WINOGRAD", "WINOGRAD_NONFUSED", "FFT_TILING"};
  static constexpr auto kWorkspace = cudnnGetConvolutionBackwardFilterWorkspaceSize;
  static constexpr auto kFind = cudnnFindConvolutionBackwardFilterAlgorithmEx;
  static constexpr auto kRun = cudnnConvolutionBackwardFilter;
  static auto order(const ConvTensors& is) {
    return std::tuple(is.x.get(), is.y.get(), is.w.get());
  }
};

struct Buffers {
  const void* first;
  const void* second;
  void* result;
};

template <typename Kind>
class Pass {
 public:
  Pass(Session& session, const ConvShape& conv, const ConvTensors& tensors, const Buffers& buffers)
      : session_(&session),
        tensors_(&tensors),
        conv_(describe_convolution(conv, math_of(session.precision()))) {
    cudnnStatus_t status = CUDNN_STATUS_NOT_SUPPORTED;
    for (const Trial& trial : search(buffers)) {
      if (status = adopt(trial, buffers); status == CUDNN_STATUS_SUCCESS) {
        return;
      }
    }
    check(status, (std::string("every algorithm for the ") + Kind::kName + " pass").c_str());
  }

  void run(const Buffers& buffers) const { check(launch(buffers), Kind::kName); }

  [[nodiscard]] std::string algorithm() const {
    const auto index = static_cast<std::size_t>(algorithm_);
    return std::string(Kind::kName) + " " +
           (index < Kind::kAlgorithms.size() ? Kind::kAlgorithms[index] : std::to_string(index)) +
           " with " + math_text(math_);
  }

 private:
  using Trial = typename Kind::Trial;
  using Algorithm = decltype(Trial::algo);

  cudnnStatus_t workspace_for(Algorithm algorithm, std::size_t& bytes) const {
    const auto [first, second, result] = Kind::order(*tensors_);
    return Kind::kWorkspace(session_->handle(), first, second, conv_.get(), result, algorithm,
                            &bytes);
  }

  // Enough for the hungriest algorithm that leaves half of the free memory to the later layers.
  [[nodiscard]] std::size_t room_to_search() const {
    std::size_t free = 0;
    std::size_t total = 0;
    FUNNEL_CHECKED(cudaMemGetInfo, &free, &total);
    std::size_t most = 0;
    for (std::size_t index = 0; index < Kind::kAlgorithms.size(); ++index) {
      std::size_t bytes = 0;
      if (workspace_for(static_cast<Algorithm>(index), bytes) == CUDNN_STATUS_SUCCESS &&
          bytes <= free / 2) {
        most = std::max(most, bytes);
      }
    }
    return most;
  }

  // Those that ran, the fastest first.
  [[nodiscard]] std::vector<Trial> search(const Buffers& buffers) const {
    const auto [first, second, result] = Kind::order(*tensors_);
    const std::size_t bytes = room_to_search();
    const Memory workspace = session_->stream().allocate(bytes);
    // An algorithm may be listed once for each kind of arithmetic.
    std::vector<Trial> trials(2 * Kind::kAlgorithms.size());
    int found = 0;
    check(Kind::kFind(session_->handle(), first, buffers.first, second, buffers.second, conv_.get(),
                      result, buffers.result, static_cast<int>(trials.size()), &found,
                      trials.data(), workspace.get(), bytes),
          "the search for an algorithm");
    trials.resize(found);
    const bool lacked_memory =
        std::ranges::count(trials, CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED,
                           &Trial::status) > 0;
    std::erase_if(trials, [](const Trial& trial) { return trial.status != CUDNN_STATUS_SUCCESS; });
    if (trials.empty() && lacked_memory) {
      throw OutOfMemory("out of GPU memory: no algorithm's workspace fits");
    }
    if (session_->precision() == Precision::fp32) {
      // The others may owe their time to tf32.
      std::ranges::stable_partition(
          trials, [](const Trial& trial) { return trial.mathType == CUDNN_FMA_MATH; });
    }
    return trials;
  }

  cudnnStatus_t adopt(const Trial& trial, const Buffers& buffers) {
    algorithm_ = trial.algo;
    const bool changes_precision = session_->precision() == Precision::fp32 ||
                                   trial.mathType == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION;
    math_ = changes_precision ? math_of(session_->precision()) : trial.mathType;
    FUNNEL_CHECKED(cudnnSetConvolutionMathType, conv_.get(), math_);
    workspace_bytes_ = trial.memory;
    cudnnStatus_t status = math_ == trial.mathType ? CUDNN_STATUS_SUCCESS
                                                   : workspace_for(algorithm_, workspace_bytes_);
    if (status == CUDNN_STATUS_SUCCESS) {
      session_->reserve_workspace(workspace_bytes_);
      session_->stream().complete([&] { status = launch(buffers); });
    }
    return status;
  }

  [[nodiscard]] cudnnStatus_t launch(const Buffers& buffers) const {
    const auto [first, second, result] = Kind::order(*tensors_);
    return Kind::kRun(session_->handle(), &kOne, first, buffers.first, second, buffers.second,
                      conv_.get(), algorithm_, session_->workspace(), workspace_bytes_, &kZero,
                      result, buffers.result);
  }

  Session* session_;
  const ConvTensors* tensors_;
  // One for each pass, since it holds the algorithm's kind of arithmetic.
  ConvDesc conv_;
  Algorithm algorithm_{};
  cudnnMathType_t math_{};
  std::size_t workspace_bytes_ = 0;
};

class Convolution : public Layer {
 public:
  Convolution(Session& session, const ConvShape& conv, std::span<const float> weights,
              const Operands& operands, cudnnTensorFormat_t layout)
      : session_(&session),
        tensors_(describe_tensors(conv, session.precision(), layout)),
        weight_count_(weights.size()) {
    const std::size_t bytes = weight_count_ * bytes_of(session.dtype());
    w_ = session.stream().allocate(bytes);
    session.stream().write(w_.get(), weights, session.dtype());
    forward_.emplace(session, conv, tensors_, Buffers{operands.x, w_.get(), operands.y});
    if (operands.dx != nullptr) {
      to_input_.emplace(session, conv, tensors_, Buffers{w_.get(), operands.dy, operands.dx});
    }
    if (operands.dy != nullptr) {
      dw_ = session.stream().allocate(bytes);
      to_weights_.emplace(session, conv, tensors_, Buffers{operands.x, operands.dy, dw_.get()});
    }
  }

  void run(const Operands& operands) override {
    forward_->run({operands.x, w_.get(), operands.y});
    if (to_input_) {
      to_input_->run({w_.get(), operands.dy, operands.dx});
    }
    if (to_weights_) {
      to_weights_->run({operands.x, operands.dy, dw_.get()});
    }
  }

  std::vector<float> weight_gradients() override {
    return session_->stream().read(dw_.get(), weight_count_, session_->dtype());
  }

  [[nodiscard]] std::vector<std::string> algorithms() const override {
    std::vector names{forward_->algorithm()};
    if (to_input_) {
      names.push_back(to_input_->algorithm());
    }
    if (to_weights_) {
      names.push_back(to_weights_->algorithm());
    }
    return names;
  }

 private:
  Session* session_;
  ConvTensors tensors_;
  std::size_t weight_count_;
  Memory w_;
  Memory dw_;
  std::optional<Pass<Forward>> forward_;
  std::optional<Pass<BackwardData>> to_input_;
  std::optional<Pass<BackwardFilter>> to_weights_;
};

// Works in NCHW, and turns round the tensors whose values are looked at.
class PlanarConvolution : public Layer {
 public:
  PlanarConvolution(Session& session, const ConvShape& conv, std::span<const float> weights,
                    const Operands& operands)
      : session_(&session),
        given_(describe_tensors(conv, session.precision())),
        planar_(describe_tensors(conv, session.precision(), CUDNN_TENSOR_NCHW)),
        taps_(conv.kernel.height * conv.kernel.width),
        channels_(conv.channels / conv.groups),
        inner_(session, conv, transposed(weights, taps_, channels_), operands, CUDNN_TENSOR_NCHW) {
    const auto buffer_if = [&session](bool needed, std::int64_t count) {
      return needed ? session.stream().allocate(count * bytes_of(session.dtype())) : nullptr;
    };
    const Sizes sizes = sizes_of(conv);
    x_ = buffer_if(operands.looked_at.x, sizes.x);
    y_ = buffer_if(operands.looked_at.y, sizes.y);
    dy_ = buffer_if(operands.looked_at.gradients && operands.dy != nullptr, sizes.y);
    dx_ = buffer_if(operands.looked_at.gradients && operands.dx != nullptr, sizes.x);
  }

  void run(const Operands& operands) override {
    turn(given_.x, operands.x, planar_.x, x_.get());
    turn(given_.y, operands.dy, planar_.y, dy_.get());
    inner_.run({x_ ? x_.get() : operands.x, y_ ? y_.get() : operands.y,
                dy_ ? dy_.get() : operands.dy, dx_ ? dx_.get() : operands.dx});
    turn(planar_.y, y_.get(), given_.y, operands.y);
    turn(planar_.x, dx_.get(), given_.x, operands.dx);
  }

  std::vector<float> weight_gradients() override {
    return transposed(inner_.weight_gradients(), channels_, taps_);
  }

  [[nodiscard]] std::vector<std::string> algorithms() const override {
    std::vector<std::string> names = inner_.algorithms();
    for (std::string& name : names) {
      name += " in NCHW";
    }
    return names;
  }

 private:
  void turn(const TensorDesc& is, const void* from, const TensorDesc& becomes, void* to) const {
    if (from != nullptr && to != nullptr) {
      FUNNEL_CHECKED(cudnnTransformTensor, session_->handle(), &kOne, is.get(), from, &kZero,
                     becomes.get(), to);
    }
  }

  Session* session_;
  ConvTensors given_;
  ConvTensors planar_;
  std::int64_t taps_;
  std::int64_t channels_;
  Convolution inner_;
  Memory x_;
  Memory y_;
  Memory dy_;
  Memory dx_;
};

}  // namespace

std::unique_ptr<Layer> make_convolution(Session& session, const ConvShape& shape,
                                        std::span<const float> weights, const Operands& operands,
                                        cudnnTensorFormat_t layout) {
  if (layout == CUDNN_TENSOR_NCHW) {
    return std::make_unique<PlanarConvolution>(session, shape, weights, operands);
  }
  return std::make_unique<Convolution>(session, shape, weights, operands, layout);
}

}  // namespace funnel::cuda
