// The system calls that name or change a file.
#pragma once

#include <cstdint>
#include <span>

namespace funnel::protect {

enum class Action : std::uint8_t {
  read,
  stat,
  execute,
  open,
  truncate,
  set_attribute,
  create,
  symlink,
  unlink,
  rmdir,
  rename,
  link,
  bind,
  listen,
  connect,
  list,
  getcwd
};

inline constexpr int kNone = -1;

// The numbers are those of its arguments.
struct FileCall {
  long number;
  Action action;
  // The descriptor that the path is relative to. Without a path, it is the file itself.
  int folder;
  int path;
  // O_ flags for open, RENAME_ flags for rename, and otherwise AT_ flags.
  int flags;
  // Whether it follows a link at the end of the path, unless its flags say otherwise.
  bool follows_link;
};

// The most frequent come first.
std::span<const FileCall> file_calls();

// From now on this process, and all that it starts, stop in their tracer at each of those. Calls
// that could get around the tracer fail. On false, errno says why.
bool install_filter();

}  // namespace funnel::protect
