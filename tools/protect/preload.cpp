// Preloaded into a protected job. It reads files that the job has not changed, and hands batches
// over, without a stop in the tracer. It only saves time: all that it is unsure of is traced.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "protect/shortcuts.hpp"

namespace {

using funnel::protect::Shortcuts;

const Shortcuts* shortcuts = nullptr;

__attribute__((constructor)) void map_shortcuts() {
  const int former_errno = errno;
  const char* path = std::getenv(funnel::protect::kShortcutsVariable);
  if (const long file = syscall(SYS_open, path, O_RDONLY); file >= 0) {
    void* memory =
        mmap(nullptr, sizeof(Shortcuts), PROT_READ, MAP_SHARED, static_cast<int>(file), 0);
    shortcuts = memory == MAP_FAILED ? nullptr : static_cast<Shortcuts*>(memory);
    syscall(SYS_close, file);
  }
  errno = former_errno;
}

long traced(int folder) { return static_cast<unsigned>(folder); }
long untraced(int folder) {
  return static_cast<long>(std::uint64_t{funnel::protect::kShortcutMark} << 32U) | traced(folder);
}

bool is_untouched(const char* path) {
  return shortcuts != nullptr && path != nullptr && !shortcuts->may_affect(path);
}

constexpr long kUnsure = -1;
constexpr long kIsLink = -2;
constexpr long kIsMissing = -3;

// Replaces the last name of a path with what that link holds.
template <typename Call>
__attribute__((noinline)) long through_links(int folder, const char* given, Call call) {
  constexpr int kMostLinks = 8;
  constexpr std::size_t kMostBytes = 512;
  std::array<char, 2 * kMostBytes> path;
  std::array<char, kMostBytes> target;
  const std::size_t length = std::strlen(given);
  if (length >= kMostBytes) {
    return kUnsure;
  }
  std::memcpy(path.data(), given, length + 1);
  long result = kIsLink;
  for (int links = 0; result == kIsLink && links < kMostLinks; ++links) {
    // A link in /proc leads to an open file, whatever name it shows.
    if (std::strstr(path.data(), "proc/") != nullptr ||
        std::strstr(path.data(), "fd/") != nullptr) {
      return kUnsure;
    }
    const long bytes =
        syscall(SYS_readlinkat, untraced(folder), path.data(), target.data(), kMostBytes);
    const std::size_t start = std::string_view(path.data()).rfind('/') + 1;
    if (bytes <= 0 || bytes == kMostBytes || start >= kMostBytes) {
      return kUnsure;
    }
    char* place = target[0] == '/' ? path.data() : &path[start];
    *static_cast<char*>(mempcpy(place, target.data(), bytes)) = '\0';
    result = is_untouched(path.data()) ? call(path.data()) : kUnsure;
  }
  return result;
}

// Gives the call's result if it succeeds, or else kIsMissing or kUnsure.
template <typename Call>
long if_untouched(int folder, const char* path, Call call) {
  if (!is_untouched(path)) {
    return kUnsure;
  }
  const int former_errno = errno;
  const long first = call(path);
  if (first == -1 && errno == ENOENT && !shortcuts->may_hide(path)) {
    return kIsMissing;
  }
  const long result = first == kIsLink ? through_links(folder, path, call) : first;
  errno = former_errno;
  return result == kIsLink ? kUnsure : result;
}

int open_untouched(int folder, const char* path, int flags) {
  if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC | O_PATH)) != 0) {
    return kUnsure;
  }
  return static_cast<int>(if_untouched(folder, path, [=](const char* name) {
    const long file = syscall(SYS_openat, untraced(folder), name, flags | O_NOFOLLOW);
    return file < 0 && errno == ELOOP && (flags & O_NOFOLLOW) == 0 ? kIsLink : file;
  }));
}

int open_file(int folder, const char* path, int flags, mode_t mode) {
  const int file = open_untouched(folder, path, flags);
  return file == kUnsure ? static_cast<int>(syscall(SYS_openat, traced(folder), path, flags, mode))
                         : std::max(file, -1);
}

int examine(int folder, const char* path, struct stat* status, int flags) {
  const long result = if_untouched(folder, path, [=](const char* name) {
    const long done =
        syscall(SYS_newfstatat, untraced(folder), name, status, flags | AT_SYMLINK_NOFOLLOW);
    const bool follows = (flags & AT_SYMLINK_NOFOLLOW) == 0;
    return done == 0 && follows && S_ISLNK(status->st_mode) ? kIsLink : done;
  });
  return static_cast<int>(result == kUnsure
                              ? syscall(SYS_newfstatat, traced(folder), path, status, flags)
                              : std::max(result, -1L));
}

// The C library's own, which makes a traced call.
template <auto Replacement>
decltype(Replacement) original(const char* name) {
  return reinterpret_cast<decltype(Replacement)>(dlsym(RTLD_NEXT, name));
}

FILE* open_stream(const char* path, const char* mode) {
  if (mode[0] == 'r' && mode[std::strspn(mode, "rbe")] == '\0') {
    const int flags = std::strchr(mode, 'e') == nullptr ? O_RDONLY : O_CLOEXEC;
    if (const int file = open_untouched(AT_FDCWD, path, flags); file >= 0) {
      if (FILE* stream = fdopen(file, mode)) {
        return stream;
      }
      close(file);
    }
  }
  return original<open_stream>("fopen")(path, mode);
}

DIR* open_folder(const char* path) {
  const int folder = open_file(AT_FDCWD, path, O_DIRECTORY | O_NONBLOCK | O_CLOEXEC, 0);
  DIR* stream = folder < 0 ? nullptr : fdopendir(folder);
  if (folder >= 0 && stream == nullptr) {
    close(folder);
  }
  return stream;
}

// PyTorch makes and removes a file in /dev/shm for each tensor of a batch. Unless the user has one
// of that name, the call goes straight to the store.
template <typename Call>
long in_stored_shared_memory(const char* name, Call call) {
  const char* folder = shortcuts == nullptr ? nullptr : shortcuts->shared_memory_folder();
  name += std::strspn(name, "/");
  std::array<char, 512> path;
  if (folder == nullptr || std::strchr(name, '/') != nullptr || std::strlen(name) > NAME_MAX) {
    return kUnsure;
  }
  const int former_errno = errno;
  struct stat status{};
  std::snprintf(path.data(), path.size(), "/dev/shm/%s", name);
  const bool is_users =
      syscall(SYS_newfstatat, untraced(AT_FDCWD), path.data(), &status, AT_SYMLINK_NOFOLLOW) == 0;
  std::snprintf(path.data(), path.size(), "%s/%s", folder, name);
  const long result = is_users ? kUnsure : call(path.data());
  errno = former_errno;
  return result;
}

int open_shared_memory(const char* name, int flags, mode_t mode) {
  const long file = in_stored_shared_memory(name, [=](const char* path) {
    return syscall(SYS_openat, untraced(AT_FDCWD), path, flags | O_NOFOLLOW | O_CLOEXEC, mode);
  });
  return file >= 0 ? static_cast<int>(file)
                   : original<open_shared_memory>("shm_open")(name, flags, mode);
}

int remove_shared_memory(const char* name) {
  const long result = in_stored_shared_memory(
      name, [](const char* path) { return syscall(SYS_unlinkat, untraced(AT_FDCWD), path, 0); });
  return result == 0 ? 0 : original<remove_shared_memory>("shm_unlink")(name);
}

// Python's multiprocessing connects to the address that a socket reports, which is in a store.
int connect_socket(int socket, const sockaddr* address, socklen_t bytes) {
  constexpr std::size_t kHeadBytes = offsetof(sockaddr_un, sun_path);
  bool is_direct = false;
  if (address != nullptr && bytes > kHeadBytes) {
    const std::string_view path(reinterpret_cast<const sockaddr_un*>(address)->sun_path,
                                bytes - kHeadBytes);
    is_direct = address->sa_family == AF_UNIX &&
                (path[0] == '\0' || path.find(funnel::protect::kStorePrefix) < path.find('\0'));
  }
  return static_cast<int>(
      syscall(SYS_connect, is_direct ? untraced(socket) : traced(socket), address, bytes));
}

}  // namespace

// Defines the C library's `name`, and `name`64 too, under names that its headers do not declare.
// NOLINTBEGIN(bugprone-macro-parentheses): the parameters bring their own
#define FUNNEL_REPLACE(type, name, parameters, call)                                              \
  extern "C" __attribute__((visibility("default"))) type funnel_##name parameters __asm__(#name); \
  extern "C" __attribute__((visibility("default"),                                                \
                            alias(#name))) type funnel_##name##64 parameters __asm__(#name "64"); \
  type funnel_##name parameters { return call; }
// NOLINTEND(bugprone-macro-parentheses)

FUNNEL_REPLACE(int, open, (const char* path, int flags, mode_t mode),
               open_file(AT_FDCWD, path, flags, mode))
FUNNEL_REPLACE(int, openat, (int folder, const char* path, int flags, mode_t mode),
               open_file(folder, path, flags, mode))
FUNNEL_REPLACE(FILE*, fopen, (const char* path, const char* mode), open_stream(path, mode))
FUNNEL_REPLACE(int, stat, (const char* path, struct stat* status),
               examine(AT_FDCWD, path, status, 0))
FUNNEL_REPLACE(int, lstat, (const char* path, struct stat* status),
               examine(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW))
FUNNEL_REPLACE(int, fstatat, (int folder, const char* path, struct stat* status, int flags),
               examine(folder, path, status, flags))
// Programs that were built with glibc before 2.33, such as conda's, call these.
FUNNEL_REPLACE(int, __xstat, (int /*version*/, const char* path, struct stat* status),
               examine(AT_FDCWD, path, status, 0))
FUNNEL_REPLACE(int, __lxstat, (int /*version*/, const char* path, struct stat* status),
               examine(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW))
FUNNEL_REPLACE(int, shm_open, (const char* name, int flags, mode_t mode),
               open_shared_memory(name, flags, mode))
FUNNEL_REPLACE(int, shm_unlink, (const char* name), remove_shared_memory(name))
FUNNEL_REPLACE(int, connect, (int socket, const sockaddr* address, socklen_t bytes),
               connect_socket(socket, address, bytes))
FUNNEL_REPLACE(DIR*, opendir, (const char* path), open_folder(path))
