// What cuDNN's layers share.
#pragma once

#include <span>

#include "model/cuda/modules/cudnn_descriptors.hpp"

namespace funnel::cuda {

inline constexpr float kOne = 1;
inline constexpr float kZero = 0;

class Session {
 public:
  Session(model::Stream& stream, model::Precision precision);

  [[nodiscard]] cudnnHandle_t handle() const { return handle_.get(); }
  [[nodiscard]] model::Stream& stream() const { return *stream_; }
  [[nodiscard]] model::Precision precision() const { return precision_; }
  [[nodiscard]] std::uint32_t dtype() const { return dtype_of(precision_); }

  // Layers run one after another, so one workspace serves them all. Growing it moves it.
  void reserve_workspace(std::size_t bytes);
  [[nodiscard]] void* workspace() const { return workspace_.get(); }

 private:
  model::Stream* stream_;
  model::Precision precision_;
  model::Memory workspace_;
  std::size_t workspace_bytes_ = 0;
  Owned<cudnnHandle_t, cudnnDestroy> handle_;
};

std::string math_text(cudnnMathType_t math);

std::unique_ptr<model::Layer> make_convolution(Session& session, const model::ConvShape& shape,
                                               std::span<const float> weights,
                                               const model::Operands& operands,
                                               cudnnTensorFormat_t layout);
std::unique_ptr<model::Layer> make_rnn(Session& session, const model::RnnShape& shape,
                                       std::span<const float> weights, bool training, int way);

}  // namespace funnel::cuda
