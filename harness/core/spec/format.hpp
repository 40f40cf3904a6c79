// Questions about a funnel_buffer's type and shape.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "funnel/plugin.h"

namespace funnel {

// An empty buffer of FUNNEL_KIND_NONE.
funnel_buffer no_data();

// What the kind alone says: an image is uint8 [?, ?, 3].
funnel_buffer format_of_kind(std::uint32_t kind);

// Sets the strides and bytes of a packed buffer. False if the type or shape is not complete, or is
// absurdly large.
bool pack(funnel_buffer& buffer);
bool is_fixed(funnel_buffer format);

// Whether actual is one of the formats that the description allows.
bool matches(const funnel_buffer& description, const funnel_buffer& actual);

// The kind, type and shape, without the data.
funnel_buffer format_of(const funnel_buffer& buffer);
funnel_buffer batch_of(funnel_buffer sample, std::int64_t count);
funnel_buffer sample_of(funnel_buffer batch);

// "encoded bytes or an image".
std::string kinds_text(std::uint32_t kinds);
// "an image [224, 224, 3]".
std::string format_text(const funnel_buffer& format);
std::string memory_text(std::uint32_t memory);
std::string resource_text(std::uint32_t resource);

}  // namespace funnel
