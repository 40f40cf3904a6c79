#include "views/report/report_kinds.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace funnel::reporting {

namespace {

// A title alone is not enough: a marketing funnel has reports too.
struct Signature {
  std::string_view format;
  std::string_view start;
  std::string_view later;
};

constexpr std::string_view kPageStart = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none';)";

// When a report begins differently, add a row, and keep those for the older ones.
constexpr std::array kSignatures{
    Signature{"html", kPageStart, "\n<title>Funnel report: "},
    Signature{"html", kPageStart, "\n<title>Funnel watch: "},
    Signature{"html", kPageStart, "\n<title>Funnel trace: "},
    Signature{"md", "# Funnel trace: ", "| Host |"},
    Signature{"md", "# Funnel report: ", "\n## The machine"},
    Signature{"md", "# Funnel watch:", "\n\nGPU: "},
    Signature{"csv", R"("label","status","best","emulated","item","items_per_second",)", ""},
    Signature{"csv", "start_seconds,seconds,cores_used,queued_threads,io_waiting_threads,", ""},
    Signature{"svg", R"(<svg xmlns="http://www.w3.org/2000/svg" width=)",
              "role=\"img\">\n<title>Slowest stage: "}};

}  // namespace

FileKind report_kind(const std::string& format) {
  return {"a report of Funnel's", [format](const std::filesystem::path& file) {
            const std::string head = head_of(file);
            return std::ranges::any_of(kSignatures, [&](const Signature& signature) {
              return signature.format == format && head.starts_with(signature.start) &&
                     head_of(file, std::string::npos).find(signature.later) != std::string::npos;
            });
          }};
}

}  // namespace funnel::reporting
