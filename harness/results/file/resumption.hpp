// Whether a stored sweep can be continued here and now, and what is carried over.
#pragma once

#include <string>

#include "results/result/result.hpp"

namespace funnel {

// The warning of a run that a cap on traffic, or a stalled server, ended.
inline constexpr const char* kEndedEarly = "ended_early";

// These give what has changed since `stored` was measured, or nothing.
// `planned` is the result that this run would start with.
std::string change_of_set_up(const Result& stored, const Result& planned);
// `again` is one of the stored points, just measured.
std::string change_of_work(const Result& stored, const PointResult& point,
                           const Measurement& again);

// Puts the stored points, and what was learnt with them, into a result that is yet to be measured.
void carry_over(Result stored, Result& planned);

}  // namespace funnel
