#pragma once

#include <string>

namespace funnel {

// In free text, such as a log: hides each value that follows a secret's name, as in api_key='x' or
// "Authorization: Bearer x", and each value in a query.
std::string without_named_secrets(std::string text);

}  // namespace funnel
