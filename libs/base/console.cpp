#include "base/console.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace funnel {

namespace {

int exit_status(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::bad_input:
      return 2;
    case ErrorKind::unavailable:
      return 3;
    case ErrorKind::interrupted:
      return 130;
    default:
      return 1;
  }
}

}  // namespace

// On one line, so that editors and grep find the place and the cause together.
int report_error(const std::exception& error) {
  const auto* own = dynamic_cast<const Error*>(&error);
  write_all(
      STDERR_FILENO,
      "funnel: " + printable(without_secrets(own == nullptr ? error.what() : own->attributed())) +
          '\n');
  return own == nullptr ? 1 : exit_status(own->kind());
}

void tell(const std::string& text) { write_all(STDERR_FILENO, text); }

void print(const std::string& text) {
  if (!write_all(STDOUT_FILENO, text)) {
    // As in "funnel run | head", which is no error to report.
    if (errno == EPIPE && signal(SIGPIPE, SIG_DFL) != SIG_IGN) {
      raise(SIGPIPE);
    }
    throw Error(ErrorKind::failed, "cannot write to standard output: " + errno_text());
  }
}

}  // namespace funnel
