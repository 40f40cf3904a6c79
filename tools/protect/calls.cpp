#include "protect/calls.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <vector>

#include "protect/shortcuts.hpp"

namespace funnel::protect {

namespace {

constexpr auto kFileCalls = std::to_array<FileCall>({
    {SYS_openat, Action::open, 0, 1, 2, true},
    {SYS_newfstatat, Action::stat, 0, 1, 3, true},
    {SYS_readlinkat, Action::read, 0, 1, kNone, false},
    {SYS_statx, Action::stat, 0, 1, 2, true},
    {SYS_open, Action::open, kNone, 0, 1, true},
    {SYS_creat, Action::open, kNone, 0, kNone, true},
    {SYS_stat, Action::stat, kNone, 0, kNone, true},
    {SYS_lstat, Action::stat, kNone, 0, kNone, false},
    {SYS_access, Action::read, kNone, 0, kNone, true},
    {SYS_faccessat, Action::read, 0, 1, kNone, true},
    {SYS_faccessat2, Action::read, 0, 1, 3, true},
    {SYS_readlink, Action::read, kNone, 0, kNone, false},
    {SYS_statfs, Action::read, kNone, 0, kNone, true},
    {SYS_chdir, Action::read, kNone, 0, kNone, true},
    {SYS_getxattr, Action::read, kNone, 0, kNone, true},
    {SYS_lgetxattr, Action::read, kNone, 0, kNone, false},
    {SYS_listxattr, Action::read, kNone, 0, kNone, true},
    {SYS_llistxattr, Action::read, kNone, 0, kNone, false},
    {SYS_inotify_add_watch, Action::read, kNone, 1, kNone, true},
    {SYS_execve, Action::execute, kNone, 0, kNone, true},
    {SYS_execveat, Action::execute, 0, 1, 4, true},
    {SYS_truncate, Action::truncate, kNone, 0, kNone, true},
    {SYS_chmod, Action::set_attribute, kNone, 0, kNone, true},
    {SYS_fchmod, Action::set_attribute, 0, kNone, kNone, true},
    {SYS_fchmodat, Action::set_attribute, 0, 1, kNone, true},
    {SYS_chown, Action::set_attribute, kNone, 0, kNone, true},
    {SYS_lchown, Action::set_attribute, kNone, 0, kNone, false},
    {SYS_fchown, Action::set_attribute, 0, kNone, kNone, true},
    {SYS_fchownat, Action::set_attribute, 0, 1, 4, true},
    {SYS_utime, Action::set_attribute, kNone, 0, kNone, true},
    {SYS_utimes, Action::set_attribute, kNone, 0, kNone, true},
    {SYS_futimesat, Action::set_attribute, 0, 1, kNone, true},
    {SYS_utimensat, Action::set_attribute, 0, 1, 3, true},
    {SYS_setxattr, Action::set_attribute, kNone, 0, kNone, true},
    {SYS_lsetxattr, Action::set_attribute, kNone, 0, kNone, false},
    {SYS_fsetxattr, Action::set_attribute, 0, kNone, kNone, true},
    {SYS_removexattr, Action::set_attribute, kNone, 0, kNone, true},
    {SYS_lremovexattr, Action::set_attribute, kNone, 0, kNone, false},
    {SYS_fremovexattr, Action::set_attribute, 0, kNone, kNone, true},
    {SYS_mkdir, Action::create, kNone, 0, kNone, false},
    {SYS_mkdirat, Action::create, 0, 1, kNone, false},
    {SYS_mknod, Action::create, kNone, 0, kNone, false},
    {SYS_mknodat, Action::create, 0, 1, kNone, false},
    {SYS_symlink, Action::symlink, kNone, 1, kNone, false},
    {SYS_symlinkat, Action::symlink, 1, 2, kNone, false},
    {SYS_unlink, Action::unlink, kNone, 0, kNone, false},
    {SYS_unlinkat, Action::unlink, 0, 1, 2, false},
    {SYS_rmdir, Action::rmdir, kNone, 0, kNone, false},
    // Their second path follows the first, and is given in the same way.
    {SYS_rename, Action::rename, kNone, 0, kNone, false},
    {SYS_renameat, Action::rename, 0, 1, kNone, false},
    {SYS_renameat2, Action::rename, 0, 1, 4, false},
    {SYS_link, Action::link, kNone, 0, kNone, false},
    {SYS_linkat, Action::link, 0, 1, 4, false},
    {SYS_bind, Action::bind, kNone, 1, kNone, false},
    {SYS_listen, Action::listen, kNone, kNone, kNone, false},
    {SYS_connect, Action::connect, kNone, 1, kNone, true},
    {SYS_sendto, Action::connect, kNone, 4, kNone, true},
    {SYS_getdents64, Action::list, 0, kNone, kNone, true},
    {SYS_getcwd, Action::getcwd, kNone, kNone, kNone, true},
});

// Those that preload.cpp may mark.
constexpr std::array kShortcutCalls{SYS_openat, SYS_newfstatat, SYS_readlinkat, SYS_unlinkat,
                                    SYS_connect};

// RHEL 8's headers lack it.
constexpr int kMountSetattr = 442;
// Programs fall back on older calls for the first two. The rest would give a path another meaning.
constexpr std::array kMissingCalls{
    SYS_io_uring_setup, SYS_openat2,    SYS_open_by_handle_at, SYS_mount,      SYS_umount2,
    SYS_chroot,         SYS_pivot_root, SYS_open_tree,         SYS_move_mount, SYS_fsopen,
    SYS_fspick,         SYS_setns,      kMountSetattr};
// Calls that came after Linux 6.4 may write in ways that are unknown here.
constexpr std::uint32_t kFirstUnknownCall = 451;

constexpr std::uint32_t kFail = SECCOMP_RET_ERRNO | ENOSYS;

using Program = std::vector<sock_filter>;

sock_filter load(std::size_t offset) {
  return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(offset));
}
sock_filter load_argument(std::size_t index, bool upper_half = false) {
  return load(offsetof(seccomp_data, args) + (8 * index) + (upper_half ? 4 : 0));
}
sock_filter give(std::uint32_t verdict) { return BPF_STMT(BPF_RET | BPF_K, verdict); }

void add_if(Program& program, std::uint16_t test, std::uint64_t value, const Program& body) {
  program.push_back(BPF_JUMP(BPF_JMP | test | BPF_K, static_cast<std::uint32_t>(value), 0,
                             static_cast<std::uint8_t>(body.size())));
  program.insert(program.end(), body.begin(), body.end());
}

Program rule_for(const FileCall& call) {
  Program rule;
  if (std::ranges::count(kShortcutCalls, call.number) > 0) {
    rule.push_back(load_argument(0, true));
    add_if(rule, BPF_JEQ, kShortcutMark, {give(SECCOMP_RET_ALLOW)});
  }
  // The C library's fstat comes as this.
  if (call.action == Action::stat && call.flags != kNone) {
    rule.push_back(load_argument(call.flags));
    add_if(rule, BPF_JSET, AT_EMPTY_PATH, {give(SECCOMP_RET_ALLOW)});
  }
  // And send comes as this, with no address.
  if (call.number == SYS_sendto) {
    rule.push_back(load_argument(call.path + 1));
    add_if(rule, BPF_JEQ, 0, {give(SECCOMP_RET_ALLOW)});
  }
  rule.push_back(give(SECCOMP_RET_TRACE));
  return rule;
}

// These change a file through a descriptor that is open only for reading.
Program rule_for_ioctl() {
  Program rule{load_argument(1)};
  for (const std::uint64_t request : {FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR}) {
    add_if(rule, BPF_JEQ, request, {give(SECCOMP_RET_ERRNO | EOPNOTSUPP)});
  }
  rule.push_back(give(SECCOMP_RET_ALLOW));
  return rule;
}

Program filter_program() {
  Program program{load(offsetof(seccomp_data, arch)),
                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0), give(kFail),
                  load(offsetof(seccomp_data, nr))};
  add_if(program, BPF_JEQ, SYS_ioctl, rule_for_ioctl());
  for (const FileCall& call : kFileCalls) {
    add_if(program, BPF_JEQ, call.number, rule_for(call));
  }
  for (const int number : kMissingCalls) {
    add_if(program, BPF_JEQ, number, {give(kFail)});
  }
  add_if(program, BPF_JGE, kFirstUnknownCall, {give(kFail)});
  program.push_back(give(SECCOMP_RET_ALLOW));
  return program;
}

}  // namespace

std::span<const FileCall> file_calls() { return kFileCalls; }

bool install_filter() {
  Program program = filter_program();
  const sock_fprog filter{static_cast<std::uint16_t>(program.size()), program.data()};
  // Without the flag, kernels before 5.16 slow a filtered process with guards against Spectre.
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) ==
             0;
}

}  // namespace funnel::protect
