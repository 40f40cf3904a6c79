#pragma once

#include <string>
#include <vector>

namespace funnel::request {

// The user's own, with $NAME and ${NAME} filled in from the environment.
class Headers {
 public:
  // Throws BadInput, which never repeats a value.
  Headers(const std::string& json, const std::string& url);

  // With those of the format's that the user has not set.
  [[nodiscard]] std::vector<std::string> with(const std::vector<std::string>& usual) const;
  // A server may repeat a header in its error, or the URL's password or query.
  [[nodiscard]] std::string hidden_in(std::string text) const;

 private:
  std::string filled_in(const std::string& name, const std::string& value);

  std::vector<std::string> lines_;
  std::vector<std::string> secrets_;
};

}  // namespace funnel::request
