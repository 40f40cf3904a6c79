// The answer for a watched job. It is made from what funnel watch saves, so that a terminal and a
// later report say the same.
#pragma once

#include <optional>
#include <string>

#include "core/analysis/script.hpp"
#include "results/file/field.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// Rejects a file of a newer version.
Section watch_document(const Field& root);
// From the JSON of a job, and its script's analysis. Unless it is verbose, it fits one screen.
std::string watch_text(const std::string& json, const std::optional<ScriptAnalysis>& script,
                       const Style& style, bool verbose);

}  // namespace funnel::reporting
