#pragma once

#include <string>

#include "base/output_file.hpp"

namespace funnel::reporting {

// The reports of this and earlier releases in a format: "html", "md", "csv" or "svg".
FileKind report_kind(const std::string& format);

}  // namespace funnel::reporting
