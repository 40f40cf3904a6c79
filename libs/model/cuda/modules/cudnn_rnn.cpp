// Recurrent layers on cuDNN: one call for the sequence, or one for each step.
#include <algorithm>
#include <array>

#include "model/cuda/modules/cudnn_session.hpp"

namespace funnel::cuda {

namespace {

using namespace model;

// The persistent ones keep the weights on the chip, and so suit only small states.
using RnnAlgorithm = std::pair<cudnnRNNAlgo_t, const char*>;
constexpr std::array<RnnAlgorithm, 3> kRnnAlgorithms{
    {{CUDNN_RNN_ALGO_STANDARD, "RNN_ALGO_STANDARD"},
     {CUDNN_RNN_ALGO_PERSIST_STATIC, "RNN_ALGO_PERSIST_STATIC"},
     {CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H, "RNN_ALGO_PERSIST_STATIC_SMALL_H"}}};

// Several buffers of one size, each aligned as cudaMalloc would.
class Slots {
 public:
  Slots() = default;
  Slots(Stream& stream, std::int64_t count, std::size_t bytes)
      : stride_((bytes + 255) / 256 * 256), memory_(stream.allocate(count * stride_)) {}

  [[nodiscard]] std::byte* operator[](std::int64_t index) const {
    return stride_ == 0 ? nullptr : memory_.get() + (index * stride_);
  }

 private:
  std::size_t stride_ = 0;
  Memory memory_;
};

// Null stands for a state of zeros, or one that is not wanted.
struct State {
  std::byte* h = nullptr;
  std::byte* c = nullptr;
};

// A run of Funnel's weights, and where cuDNN keeps it.
struct Piece {
  std::int64_t start;
  std::int64_t count;
  std::ptrdiff_t offset;
};

class Rnn : public Layer {
 public:
  Rnn(Session& session, const RnnShape& rnn, std::span<const float> weights, bool training,
      const RnnAlgorithm& algorithm)
      : session_(&session),
        rnn_(rnn),
        algorithm_(algorithm.second),
        mode_(training ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE),
        tensors_(describe_tensors(rnn, session.precision())),
        dropout_(created<DropoutDesc>(cudnnCreateDropoutDescriptor)) {
    Stream& stream = session.stream();
    FUNNEL_CHECKED(cudnnSetDropoutDescriptor, dropout_.get(), session.handle(), 0, nullptr, 0, 0);
    described_ = describe_rnn(rnn, session.precision(), dropout_.get(), algorithm.first);
    load(weights);

    const std::vector lengths(rnn.batch, static_cast<std::int32_t>(rnn.steps_per_call()));
    const std::size_t length_bytes = lengths.size() * sizeof(std::int32_t);
    lengths_ = stream.allocate(length_bytes);
    stream.complete(
        [&] { stream.copy(lengths_.get(), lengths.data(), length_bytes, Direction::to_device); });

    FUNNEL_CHECKED(cudnnGetRNNTempSpaceSizes, session.handle(), described_.get(), mode_,
                   tensors_.x.get(), &workspace_bytes_, &reserve_bytes_);
    session.reserve_workspace(workspace_bytes_);
    const std::size_t state_bytes = rnn.layers * rnn.batch * rnn.hidden * bytes_of(session.dtype());
    states_ = Slots(stream, 2 * (rnn.calls() - 1), state_bytes);
    if (training) {
      dw_ = stream.allocate(weight_bytes_);
      reserves_ = Slots(stream, rnn.calls(), reserve_bytes_);
      state_gradients_ = Slots(stream, rnn.fused ? 0 : 4, state_bytes);
    } else {
      reserve_bytes_ = 0;
    }
  }

  void run(const Operands& operands) override {
    for (std::int64_t call = 0; call < rnn_.calls(); ++call) {
      forward(call, operands_of(call, operands));
    }
    if (dw_) {
      // cuDNN can only add to them.
      session_->stream().zero(dw_.get(), weight_bytes_);
      for (std::int64_t call = rnn_.calls(); call-- > 0;) {
        backward(call, operands_of(call, operands));
      }
    }
  }

  std::vector<float> weight_gradients() override {
    std::vector<float> all(sizes_of(rnn_).w);
    for (const Piece& piece : pieces_) {
      std::ranges::copy(
          session_->stream().read(dw_.get() + piece.offset, piece.count, session_->dtype()),
          all.begin() + piece.start);
    }
    return all;
  }

  [[nodiscard]] std::vector<std::string> algorithms() const override {
    return {algorithm_ + " with " + math_text(math_of(session_->precision()))};
  }

 private:
  void load(std::span<const float> weights) {
    Stream& stream = session_->stream();
    FUNNEL_CHECKED(cudnnGetRNNWeightSpaceSize, session_->handle(), described_.get(),
                   &weight_bytes_);
    w_ = stream.allocate(weight_bytes_);
    stream.complete([&] { stream.zero(w_.get(), weight_bytes_); });
    for (std::int64_t layer = 0; layer < rnn_.layers; ++layer) {
      for (std::int64_t part = 0; part < 2 * rnn_.gates(); ++part) {
        locate(layer, part);
      }
    }
    for (const Piece& piece : pieces_) {
      stream.write(w_.get() + piece.offset, weights.subspan(piece.start, piece.count),
                   session_->dtype());
    }
  }

  // The parts are the input's gates, and then the state's.
  void locate(std::int64_t layer, std::int64_t part) {
    const auto matrix_format = created<TensorDesc>(cudnnCreateTensorDescriptor);
    const auto bias_format = created<TensorDesc>(cudnnCreateTensorDescriptor);
    void* matrix = nullptr;
    void* bias = nullptr;
    FUNNEL_CHECKED(cudnnGetRNNWeightParams, session_->handle(), described_.get(),
                   static_cast<int>(layer), weight_bytes_, w_.get(), static_cast<int>(part),
                   matrix_format.get(), &matrix, bias_format.get(), &bias);
    const RnnWeights at = rnn_.weights_of(layer);
    const bool recurrent = part >= rnn_.gates();
    const auto add = [&](std::int64_t start, std::int64_t count, void* address) {
      pieces_.push_back({start + (part % rnn_.gates() * count), count,
                         static_cast<std::byte*>(address) - w_.get()});
    };
    add(recurrent ? at.recurrent : at.input,
        rnn_.hidden * (recurrent ? rnn_.hidden : rnn_.inputs_of(layer)), matrix);
    add(recurrent ? at.recurrent_bias : at.input_bias, rnn_.hidden, bias);
  }

  [[nodiscard]] Operands operands_of(std::int64_t call, const Operands& all) const {
    const std::size_t skipped = call * rnn_.batch * bytes_of(session_->dtype());
    const std::size_t x = skipped * rnn_.input_size;
    const std::size_t y = skipped * rnn_.hidden;
    return {all.x + x, all.y + y, dw_ ? all.dy + y : nullptr, dw_ ? all.dx + x : nullptr};
  }

  // Between this call and the one before it. The gradients there need only the latest two slots.
  [[nodiscard]] State before(std::int64_t call, bool gradient = false) const {
    if (call == 0 || call == rnn_.calls()) {
      return {};
    }
    const Slots& slots = gradient ? state_gradients_ : states_;
    const std::int64_t index = 2 * (gradient ? call % 2 : call - 1);
    return {slots[index], rnn_.cell == Cell::lstm ? slots[index + 1] : nullptr};
  }

  [[nodiscard]] const std::int32_t* lengths() const {
    return reinterpret_cast<const std::int32_t*>(lengths_.get());
  }

  void forward(std::int64_t call, const Operands& operands) const {
    const State in = before(call);
    const State out = before(call + 1);
    FUNNEL_CHECKED(cudnnRNNForward, session_->handle(), described_.get(), mode_, lengths(),
                   tensors_.x.get(), operands.x, tensors_.y.get(), operands.y, tensors_.state.get(),
                   in.h, out.h, tensors_.state.get(), in.c, out.c, weight_bytes_, w_.get(),
                   workspace_bytes_, session_->workspace(), reserve_bytes_, reserves_[call]);
  }

  void backward(std::int64_t call, const Operands& operands) const {
    const State in = before(call);
    const State earlier = before(call, true);
    const State later = before(call + 1, true);
    FUNNEL_CHECKED(cudnnRNNBackwardData_v8, session_->handle(), described_.get(), lengths(),
                   tensors_.y.get(), operands.y, operands.dy, tensors_.x.get(), operands.dx,
                   tensors_.state.get(), in.h, later.h, earlier.h, tensors_.state.get(), in.c,
                   later.c, earlier.c, weight_bytes_, w_.get(), workspace_bytes_,
                   session_->workspace(), reserve_bytes_, reserves_[call]);
    FUNNEL_CHECKED(cudnnRNNBackwardWeights_v8, session_->handle(), described_.get(),
                   CUDNN_WGRAD_MODE_ADD, lengths(), tensors_.x.get(), operands.x,
                   tensors_.state.get(), in.h, tensors_.y.get(), operands.y, weight_bytes_,
                   dw_.get(), workspace_bytes_, session_->workspace(), reserve_bytes_,
                   reserves_[call]);
  }

  Session* session_;
  RnnShape rnn_;
  std::string algorithm_;
  cudnnForwardMode_t mode_;
  RnnTensors tensors_;
  // The RNN's descriptor points to it.
  DropoutDesc dropout_;
  RnnDesc described_;
  std::vector<Piece> pieces_;
  std::size_t weight_bytes_ = 0;
  std::size_t workspace_bytes_ = 0;
  std::size_t reserve_bytes_ = 0;
  Memory w_;
  Memory dw_;
  Memory lengths_;
  Slots states_;
  Slots state_gradients_;
  Slots reserves_;
};

}  // namespace

std::unique_ptr<Layer> make_rnn(Session& session, const RnnShape& shape,
                                std::span<const float> weights, bool training, int way) {
  return std::make_unique<Rnn>(session, shape, weights, training, kRnnAlgorithms.at(way));
}

}  // namespace funnel::cuda
