// The style sheets, each in light and dark.
#pragma once

#include <string>

namespace funnel::reporting {

std::string page_style();
std::string picture_style();

}  // namespace funnel::reporting
