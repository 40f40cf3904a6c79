// What a program prints, and its exit status after an error.
#pragma once

#include <exception>
#include <string>

namespace funnel {

// To standard output. Throws if that fails.
void print(const std::string& text);

// To standard error.
void tell(const std::string& text);

// Prints the error to standard error, and returns the exit status for it.
int report_error(const std::exception& error);

}  // namespace funnel
