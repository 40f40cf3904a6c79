// What a report has after the answer.
#pragma once

#include <span>

#include "views/compare/subject.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

Section points_section(const Subject& subject);
// Empty without a profile.
Section dataset_section(const Subject& subject);
Section machines_section(std::span<const Subject> subjects);

}  // namespace funnel::reporting
