#pragma once

#include <string>

#include "base/terminal.hpp"
#include "experiment/doctor/checkup.hpp"

namespace funnel::doctor {

inline constexpr int kDoctorSchemaVersion = 1;

std::string checkup_text(const Checkup& checkup, const Style& style);
std::string checkup_json(const Checkup& checkup);

}  // namespace funnel::doctor
