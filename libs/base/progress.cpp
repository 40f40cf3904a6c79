#include "base/progress.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"

namespace funnel {

namespace {

// One less than the terminal has, since a full line wraps on some.
std::size_t usable_columns() {
  winsize size{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1;
  return (known ? size.ws_col : kColumns) - 1;
}

}  // namespace

std::string wait_text(double seconds) {
  if (seconds < 100) {
    return fmt::format("{:.0f} s", std::max(1.0, std::ceil(seconds)));
  }
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

std::string progress_line(double share, double seconds_left, const std::string& label,
                          std::size_t columns) {
  constexpr std::size_t kWidth = 16;
  const std::string filled = bar(share, kWidth);
  return clipped(fmt::format("[{}{}] {:3.0f}%  {} left  {}", filled,
                             std::string(kWidth - width_of(filled), ' '), share * 100,
                             wait_text(seconds_left), split(printable(label), '\n').front()),
                 columns);
}

void tell_user(const std::string& sentence) {
  const std::string blank = '\r' + std::string(usable_columns(), ' ') + '\r';
  write_all(STDERR_FILENO, (isatty(STDERR_FILENO) == 1 ? blank : "") + wrapped(sentence, 0, 2));
}

Progress::Progress(std::size_t units, double seconds_per_unit)
    : terminal_(isatty(STDERR_FILENO) != 0),
      total_(static_cast<double>(units)),
      seconds_per_unit_(seconds_per_unit) {}

Progress::~Progress() {
  if (drawn_ > 0) {
    draw("");
  }
}

void Progress::start_step(const std::string& label, std::size_t units) {
  label_ = label;
  step_units_ = static_cast<double>(units);
  step_start_ = wall_seconds();
  next_log_ = 0.5;
  tick("");
}

void Progress::tick(const std::string& activity) {
  if (!terminal_) {
    log(activity);
    return;
  }
  // A set-up that has outlasted the whole step's estimate gives no basis for another.
  if (const double spent = wall_seconds() - step_start_;
      !activity.empty() && step_units_ > 0 && spent > step_units_ * seconds_per_unit_) {
    draw(clipped(wait_text(spent) + "  " + split(printable(activity), '\n').front(),
                 usable_columns()));
    return;
  }
  const double into_step =
      std::min((wall_seconds() - step_start_) / seconds_per_unit_, 0.95 * step_units_);
  const double units = done_ + into_step;
  draw(progress_line(units / std::max(total_, 1.0), (total_ - units) * seconds_per_unit_,
                     activity.empty() ? label_ : activity, usable_columns()));
}

void Progress::finish_step(const std::string& outcome) {
  if (step_units_ > 0) {
    done_ += step_units_;
    seconds_done_ += wall_seconds() - step_start_;
    seconds_per_unit_ = seconds_done_ / done_;
  }
  if (!terminal_) {
    const std::string count =
        counts_ && total_ > 0 ? fmt::format("[{:.0f}/{:.0f}] ", done_, total_) : "";
    const std::string left =
        logs_time_left_ && total_ > done_
            ? ", about " + wait_text((total_ - done_) * seconds_per_unit_) + " left"
            : "";
    write_all(STDERR_FILENO, wrapped(count + label_ + ": " + outcome + left, 0, 2));
  }
}

// Ever more rarely, so that a long set-up does not flood a log.
void Progress::log(const std::string& activity) {
  constexpr double kLongestSilence = 30;
  const double now = wall_seconds() - step_start_;
  if (!activity.empty() && activity != logged_ && now >= next_log_) {
    logged_ = activity;
    next_log_ = now + std::min(now, kLongestSilence);
    write_all(STDERR_FILENO, wrapped(activity, 2));
  }
}

// Overwrites with spaces, which needs no escape code.
void Progress::draw(const std::string& line) {
  const std::size_t width = width_of(line);
  write_all(STDERR_FILENO, "\r" + line + std::string(drawn_ - std::min(drawn_, width), ' ') + "\r");
  drawn_ = width;
}

}  // namespace funnel
