#pragma once

#include "results/file/field.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// Of a file that funnel watch saved. Rejects one of a newer version.
Section watch_document(const Field& root);
// A row for each stretch of its timeline.
std::string watch_csv(const Field& root);

}  // namespace funnel::reporting
