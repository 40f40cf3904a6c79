#include "protect/redirector.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "protect/failure.hpp"
#include "protect/programs.hpp"

namespace funnel::protect {

namespace {

int flags_of(const StoppedCall& call, const FileCall& kind) {
  return kind.flags == kNone ? 0 : call.integer(kind.flags);
}

bool follows_link(const StoppedCall& call, const FileCall& kind) {
  const int flags = flags_of(call, kind);
  return kind.follows_link
             ? (flags & AT_SYMLINK_NOFOLLOW) == 0
             : kind.action == Action::link && (flags & (AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) != 0;
}

bool names_only_a_descriptor(const StoppedCall& call, const FileCall& kind) {
  return kind.folder != kNone &&
         (kind.path == kNone || call.arguments.at(kind.path) == 0 || call.text(kind.path).empty());
}

std::string link_to_folder(const StoppedCall& call, const FileCall& kind) {
  return kind.folder == kNone || call.integer(kind.folder) == AT_FDCWD
             ? fmt::format("/proc/{}/cwd", call.thread)
             : fmt::format("/proc/{}/fd/{}", call.thread, call.integer(kind.folder));
}

std::string made_absolute(const std::string& path, const StoppedCall& call, const FileCall& kind) {
  if (path.starts_with('/')) {
    return path;
  }
  const std::string folder = link_text(link_to_folder(call, kind));
  require(folder.starts_with('/'), ENOTDIR);
  return folder + '/' + path;
}

const Node& reached(const Lookup& lookup) {
  require(lookup.error == 0, lookup.error);
  return lookup.node;
}

void redirect(StoppedCall& call, const FileCall& kind, const std::string& path) {
  call.arguments.at(kind.path) = call.add_text(path);
}

void leave_to_the_kernel(StoppedCall& call, const FileCall& kind, const Lookup& lookup) {
  if (lookup.is_diverted) {
    require(reached(lookup).exists(), ENOENT);
    redirect(call, kind, lookup.node.real);
  }
}

// Python, for one, looks for a new module only if its folder's time has changed.
void report_time(StoppedCall& call, const FileCall& kind, const timespec& time) {
  const statx_timestamp stamp{time.tv_sec, static_cast<std::uint32_t>(time.tv_nsec)};
  const std::uint64_t address =
      call.number == SYS_statx ? call.arguments[4] + offsetof(struct statx, stx_mtime)
                               : call.arguments.at(kind.path + 1) + offsetof(struct stat, st_mtim);
  call.afterwards = [memory = call, address, stamp](long result) {
    if (result == 0) {
      memory.write(address, {reinterpret_cast<const char*>(&stamp), sizeof stamp});
    }
    return result;
  };
}

}  // namespace

Lookup Redirector::look_up(const StoppedCall& call, const FileCall& kind, Question question) const {
  const std::string path = call.text(kind.path);
  if (path.empty()) {
    require(kind.action == Action::link && (flags_of(call, kind) & AT_EMPTY_PATH) != 0, ENOENT);
    return view_.look_up(link_to_folder(call, kind), question);
  }
  question.follows_link = question.follows_link || (path.ends_with('/') && !question.is_to_change);
  return view_.look_up(made_absolute(path, call, kind), question);
}

void Redirector::read(StoppedCall& call, const FileCall& kind, const Question& question) const {
  if (names_only_a_descriptor(call, kind)) {
    return;
  }
  const Lookup lookup = look_up(call, kind, question);
  leave_to_the_kernel(call, kind, lookup);
  const Node& node = lookup.node;
  if (kind.action == Action::stat && node.place == Place::original && node.is_folder() &&
      view_.modified.contains(node.path)) {
    report_time(call, kind, view_.modified.at(node.path));
  }
}

void Redirector::execute(StoppedCall& call, const FileCall& kind, const Question& question) const {
  if (!names_only_a_descriptor(call, kind)) {
    const Lookup lookup = look_up(call, kind, question);
    if (!lookup.node.is_file()) {
      leave_to_the_kernel(call, kind, lookup);
      return;
    }
    refuse_launcher(call.text(kind.path));
    if (!start_through_interpreter(call, kind, lookup.node, view_)) {
      leave_to_the_kernel(call, kind, lookup);
    }
  }
  keep_python_guard(call, kind);
}

void Redirector::open(StoppedCall& call, const FileCall& kind) {
  int flags = kind.flags == kNone ? O_WRONLY | O_CREAT | O_TRUNC : flags_of(call, kind);
  // Neither of these changes what it names.
  if ((flags & O_PATH) != 0 || (flags & O_TMPFILE) == O_TMPFILE) {
    flags &= O_NOFOLLOW;
  }
  const bool writes = (flags & (O_ACCMODE | O_TRUNC)) != 0;
  const bool creates = (flags & O_CREAT) != 0;
  const bool must_be_new = creates && (flags & O_EXCL) != 0;
  const Lookup lookup = look_up(
      call, kind, {call.thread, (flags & O_NOFOLLOW) == 0 && !must_be_new, writes || creates});
  if (!writes && !creates) {
    leave_to_the_kernel(call, kind, lookup);
    return;
  }
  const Node& node = reached(lookup);
  if (!node.exists()) {
    require(creates, ENOENT);
    require(!call.text(kind.path).ends_with('/'), EISDIR);
    redirect(call, kind, changes_.place_for_new(node));
    return;
  }
  require(!must_be_new || node.place == Place::outside, EEXIST);
  require(!writes || !S_ISBLK(node.status.st_mode), EACCES);
  if (writes) {
    caches_.note_rewritten(node.path);
  }
  if (writes && node.place == Place::original && node.is_file()) {
    checked(access(node.real.c_str(), W_OK));
    redirect(call, kind, changes_.copy_for_writing(node, (flags & O_TRUNC) == 0));
  } else {
    leave_to_the_kernel(call, kind, lookup);
  }
}

// An attribute of one of the user's folders, or of a large or an open file, is not worth a copy.
// The call then succeeds, and does nothing.
void Redirector::modify(StoppedCall& call, const FileCall& kind, const Question& question) {
  constexpr off_t kLargeBytes = 100'000'000;
  if (names_only_a_descriptor(call, kind)) {
    const std::string link = link_to_folder(call, kind);
    const std::string file = link_text(link);
    if (view_.stores.without_store(file) == file &&
        view_.look_up(link, {call.thread, true, true}).node.place != Place::outside) {
      call.answer = 0;
    }
    return;
  }
  const Lookup lookup = look_up(call, kind, question);
  const Node& node = reached(lookup);
  require(node.exists(), ENOENT);
  if (node.place != Place::original) {
    leave_to_the_kernel(call, kind, lookup);
  } else if (kind.action == Action::truncate) {
    require(node.is_file(), node.is_folder() ? EISDIR : EINVAL);
    checked(access(node.real.c_str(), W_OK));
    redirect(call, kind, changes_.copy_for_writing(node, call.arguments[1] > 0));
  } else if (node.is_file() && node.status.st_size < kLargeBytes) {
    redirect(call, kind, changes_.copy_for_writing(node, true));
  } else {
    call.answer = 0;
  }
}

void Redirector::change_entry(StoppedCall& call, const FileCall& kind, const Question& question) {
  const Lookup lookup = look_up(call, kind, question);
  const Node& node = reached(lookup);
  if (node.place == Place::outside) {
    leave_to_the_kernel(call, kind, lookup);
  } else if (kind.action == Action::create) {
    // The job makes it itself, with its own umask.
    redirect(call, kind, changes_.place_for_new(node));
  } else if (kind.action == Action::symlink) {
    changes_.make_link(call.text(0), changes_.place_for_new(node));
    call.answer = 0;
    caches_.note_whole(node, view_);
  } else {
    const bool as_folder =
        kind.action == Action::rmdir || (flags_of(call, kind) & AT_REMOVEDIR) != 0;
    require(!as_folder || std::filesystem::path(call.text(kind.path)).filename() != ".", EINVAL);
    changes_.remove(node, as_folder);
    call.answer = 0;
  }
}

void Redirector::rename_or_link(StoppedCall& call, const FileCall& kind, const Question& question) {
  FileCall second = kind;
  second.folder = kind.folder == kNone ? kNone : kind.path + 1;
  second.path = std::max(second.folder, kind.path) + 1;
  second.flags = kNone;
  const Node from = reached(look_up(call, kind, question));
  const Node to = reached(look_up(call, second, {call.thread, false, true}));
  if (to.place == Place::outside) {
    require(from.place == Place::outside, EXDEV);
    return;
  }
  if (kind.action == Action::link) {
    changes_.link(from, to);
  } else {
    require(from.place != Place::outside, EXDEV);
    changes_.rename(from, to, flags_of(call, kind));
    caches_.note_whole(to, view_);
  }
  call.answer = 0;
}

void Redirector::use_socket(StoppedCall& call, const FileCall& kind) {
  constexpr std::size_t kHeadBytes = offsetof(sockaddr_un, sun_path);
  sockaddr_un address{};
  const std::string given = call.read(
      call.arguments.at(kind.path),
      std::min<std::size_t>(static_cast<unsigned>(call.integer(kind.path + 1)), sizeof address));
  std::memcpy(&address, given.data(), given.size());
  if (kind.action == Action::connect) {
    connections_.check(call, given);
  }
  if (address.sun_family != AF_UNIX || address.sun_path[0] == '\0') {
    return;
  }
  const std::string path(address.sun_path, strnlen(address.sun_path, sizeof address.sun_path));
  const Lookup lookup =
      view_.look_up(made_absolute(path, call, kind), {call.thread, kind.follows_link});
  const Node& node = reached(lookup);
  const bool is_new = kind.action == Action::bind && node.place != Place::outside;
  require(is_new != node.exists(), is_new ? EADDRINUSE : ENOENT);
  if (kind.action == Action::connect && view_.stores.without_store(node.real) == node.real) {
    refuse_known_socket(call, path);
  }
  std::string real = is_new ? changes_.place_for_new(node) : node.real;
  if (!is_new && (!lookup.is_diverted || real == path)) {
    return;
  }
  if (real.size() >= sizeof address.sun_path) {
    const std::filesystem::path whole = real;
    FileDescriptor folder(checked(::open(whole.parent_path().c_str(), O_PATH | O_CLOEXEC)));
    struct stat status{};
    checked(fstat(folder.get(), &status));
    const auto kept = socket_folders_.try_emplace(status.st_ino, std::move(folder)).first;
    real =
        fmt::format("/proc/{}/fd/{}/{}", getpid(), kept->second.get(), whole.filename().string());
  }
  redirect(call, kind, given.substr(0, kHeadBytes) + real);
  call.arguments.at(kind.path + 1) = kHeadBytes + real.size() + 1;
}

void Redirector::give_working_folder(StoppedCall& call) const {
  const std::string real = link_text(fmt::format("/proc/{}/cwd", call.thread));
  if (const std::string path = view_.stores.without_store(real); path != real) {
    require(path.size() < call.arguments[1], ERANGE);
    call.write(call.arguments[0], path + '\0');
    call.answer = std::ssize(path) + 1;
  }
}

void Redirector::decide(StoppedCall& call) {
  const auto kind = std::ranges::find(file_calls(), call.number, &FileCall::number);
  // A filter of the job's own may stop at others.
  require(kind != file_calls().end(), ENOSYS);
  const Question to_change{call.thread, follows_link(call, *kind), true};
  switch (kind->action) {
    case Action::read:
    case Action::stat:
      return read(call, *kind, {call.thread, to_change.follows_link});
    case Action::execute:
      return execute(call, *kind, {call.thread, to_change.follows_link});
    case Action::open:
      return open(call, *kind);
    case Action::truncate:
    case Action::set_attribute:
      return modify(call, *kind, to_change);
    case Action::create:
    case Action::symlink:
    case Action::unlink:
    case Action::rmdir:
      return change_entry(call, *kind, to_change);
    case Action::rename:
    case Action::link:
      return rename_or_link(call, *kind, to_change);
    case Action::bind:
    case Action::connect:
      return use_socket(call, *kind);
    case Action::listen:
      return connections_.note_listening(call);
    case Action::list:
      return listings_.answer(call, view_);
    case Action::getcwd:
      return give_working_folder(call);
  }
}

}  // namespace funnel::protect
