#pragma once

#include <string>
#include <string_view>

namespace funnel {

// Whether it starts with s3://, gs://, hf://, http:// or https://.
bool is_url(std::string_view text);

// Takes the password and the query, which may be a signature, out of every URL in the text.
std::string without_secrets(std::string text);

}  // namespace funnel
