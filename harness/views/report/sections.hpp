// The parts that a report is put together from.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "experiment/compare/comparison.hpp"
#include "experiment/compare/standings.hpp"
#include "views/document/document.hpp"
#include "views/report/subject.hpp"

namespace funnel::reporting {

// Further workloads have a row in a table, but no pictures.
inline constexpr std::size_t kMostWorkloadsDrawn = 12;

// These add to a section: what was measured; then the answer and its evidence.
void add_setup(const Subject& subject, Section& section);
void add_findings(const Subject& subject, Section& section);
void add_advice(const Result& result, Section& section);

// Nothing without a price.
KeyFigures cost_figures(const Subject& subject, const PointResult& point);

// For two subjects or more.
void add_standings(std::span<const Standings> all, std::span<const Subject> subjects,
                   Section& section);
Section matches_section(const Side& base, const Comparison& comparison);
// "1.52× (1.31 to 1.77)" and "faster, because of decode".
std::string ratio_cell(const Match& match);
std::string verdict_cell(const Match& match);

Section problems_section(std::span<const Subject> subjects);
// Empty without a profile.
Section dataset_section(const Subject& subject);
Section machines_section(std::span<const Subject> subjects);
Section points_section(const Subject& subject);

}  // namespace funnel::reporting
