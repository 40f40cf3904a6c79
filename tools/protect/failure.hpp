// The two ways in which a call of the job's is not carried out.
#pragma once

#include <cerrno>
#include <string>

namespace funnel::protect {

// The call fails with this errno.
struct CallFailed {
  int error;
};

// The whole job is ended, and the user is told why.
struct Refusal {
  std::string reason;
};

inline void require(bool holds, int error) {
  if (!holds) {
    throw CallFailed{error};
  }
}

// For a call of the tracer's own, on the job's behalf.
template <typename Result>
Result checked(Result result) {
  require(result >= 0, errno);
  return result;
}

}  // namespace funnel::protect
