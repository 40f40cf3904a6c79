// The answers of funnel report and funnel compare, for traces.
#pragma once

#include <span>
#include <string>

#include "base/json_fwd.hpp"
#include "experiment/compare/traces.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

Section traces_document(std::span<const ExplainedTrace> traces);
Section trace_comparison_document(std::span<const ExplainedTrace> traces,
                                  const TraceComparison& comparison);

// The comparison may be null.
Json traces_json(std::span<const ExplainedTrace> traces, const TraceComparison* comparison);

}  // namespace funnel::reporting
