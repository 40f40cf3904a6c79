// For starting other programs.
#pragma once

#include <sys/wait.h>

#include <string>
#include <vector>

namespace funnel {

// As exec takes arguments and variables: ending in null. They point into the words.
inline std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) {
    pointers.push_back(word.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

// As a shell would give it.
inline int exit_status_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace funnel
