// The timeline of what funnel watch saved.
#pragma once

#include <string>

#include "results/file/field.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// Rejects a file of a newer version.
void check_watch_version(const Field& root);

Section watch_charts(const Field& root);
// A row for each stretch.
std::string watch_csv(const Field& root);

}  // namespace funnel::reporting
