// The number formats that a model computes in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "funnel/plugin.h"

namespace funnel::model {

enum class Precision : std::uint8_t { fp32, tf32, fp16, bf16 };

std::string name_of(Precision precision);
Precision precision_named(const std::string& name);

// How it is stored. tf32 rounds inside the multiplier only.
std::uint32_t dtype_of(Precision precision);
bool is_model_dtype(std::uint32_t dtype);
inline std::size_t bytes_of(std::uint32_t dtype) { return dtype == FUNNEL_DTYPE_FLOAT32 ? 4 : 2; }

// Rounds to the nearest, ties to even.
std::vector<std::byte> encoded(std::span<const float> values, std::uint32_t dtype);
std::vector<float> decoded(std::span<const std::byte> bytes, std::uint32_t dtype);

// Uniform between -scale and scale. Zeros would flatter a GPU, which draws less power on them.
std::vector<float> random_values(std::size_t count, float scale, std::uint64_t seed);

// Of each [rows, columns] matrix in the values.
std::vector<float> transposed(std::span<const float> values, std::int64_t rows,
                              std::int64_t columns);

}  // namespace funnel::model
