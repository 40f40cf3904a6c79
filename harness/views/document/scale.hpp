#pragma once

#include <string>
#include <vector>

namespace funnel::reporting {

// Part ÷ whole, from 0 to 1 whatever a stored file gave for the two.
double share_of(double part, double whole);

// From values to places along an axis, where 0 is its start and 1 its end.
class Scale {
 public:
  // Up to a round number, with about `ticks` steps.
  static Scale from_zero(double highest, int ticks);
  // A tick at each value. Logarithmic if they span much, as doubling thread counts do.
  static Scale through(std::vector<double> values);

  [[nodiscard]] double place(double value) const;
  [[nodiscard]] bool holds(double value) const { return value >= low_ && value <= high_; }
  [[nodiscard]] bool is_logarithmic() const { return logarithmic_; }
  [[nodiscard]] const std::vector<double>& ticks() const { return ticks_; }

 private:
  double low_ = 0;
  double high_ = 1;
  bool logarithmic_ = false;
  std::vector<double> ticks_;
};

// "0.25", "1,500", "20k".
std::string tick_text(double value);

}  // namespace funnel::reporting
