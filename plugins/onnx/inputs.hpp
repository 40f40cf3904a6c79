// What a model's inputs are given: the pipeline's batch, or data that is made up.
#pragma once

#include <cstddef>
#include <vector>

#include "session.hpp"

namespace funnel::onnx {

void require_batch_size(const InputSpec& input, std::int64_t batch_size);

// The input with the batch's own shape. Throws BadInput, with the remedy, if it does not fit.
InputSpec fitted(const InputSpec& input, const funnel_buffer& batch);

// The input with its open sides filled in: the batch size first, and then `side`.
InputSpec filled(InputSpec input, std::int64_t batch_size, std::int64_t side);

// Random numbers, or ones where they are whole, which suit token ids and masks.
std::vector<std::byte> made_up_data(const InputSpec& input);

// "float32 [8, 3, ?, ?]".
std::string format_text(const InputSpec& input);

}  // namespace funnel::onnx
