// Keeps a string from a file plain text in each format.
#pragma once

#include <string>
#include <string_view>

namespace funnel::reporting {

// For HTML and SVG, between tags or in a quoted attribute.
std::string xml_escaped(std::string_view text);
// On one line, and safe at the start of one and in a table.
std::string markdown_escaped(std::string_view text);
// A fenced block that the text cannot end.
std::string markdown_code(std::string_view text);
// Quoted, and never a formula.
std::string csv_escaped(std::string_view text);

}  // namespace funnel::reporting
