#pragma once

#include <cstddef>
#include <string>

namespace funnel {

// Progress on standard error: a bar that is redrawn on a terminal, and a line per step elsewhere.
class Progress {
 public:
  // seconds_per_unit is a first guess, which the finished steps replace.
  Progress(std::size_t units, double seconds_per_unit);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void add_units(std::size_t units) { total_ += static_cast<double>(units); }
  void set_units(std::size_t units) { total_ = static_cast<double>(units); }
  // For work whose total is a guess: "[2/2]" would read as the end.
  void leave_out_counts() { counts_ = false; }
  // The bar shows it anyway.
  void log_time_left() { logs_time_left_ = true; }
  [[nodiscard]] bool is_drawn() const { return terminal_; }
  void start_step(const std::string& label, std::size_t units);
  // activity, if not empty, stands in for the step's label.
  void tick(const std::string& activity);
  void finish_step(const std::string& outcome);

 private:
  void draw(const std::string& line);
  void log(const std::string& activity);

  bool terminal_;
  bool counts_ = true;
  bool logs_time_left_ = false;
  double total_;
  double seconds_per_unit_;
  double done_ = 0;
  double seconds_done_ = 0;
  std::string label_;
  double step_units_ = 0;
  double step_start_ = 0;
  std::string logged_;
  double next_log_ = 0;  // in seconds into the step
  std::size_t drawn_ = 0;
};

// A sentence on standard error, over any bar that is drawn there.
void tell_user(const std::string& sentence);

// "12 s", "3 min", "1.5 h".
std::string wait_text(double seconds);

// "[████▌     ]  45%  12 s left  batch 64", no wider than columns.
std::string progress_line(double share, double seconds_left, const std::string& label,
                          std::size_t columns);

}  // namespace funnel
