#pragma once

#include <string>

#include "base/terminal.hpp"
#include "experiment/plugin_check/report.hpp"

namespace funnel {

std::string check_text(const CheckReport& report, const Style& style);
std::string check_json(const CheckReport& report);

}  // namespace funnel
