#include "protect/tracer.hpp"

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "protect/failure.hpp"

namespace funnel::protect {

namespace {

constexpr std::array kArgumentRegisters{&user_regs_struct::rdi, &user_regs_struct::rsi,
                                        &user_regs_struct::rdx, &user_regs_struct::r10,
                                        &user_regs_struct::r8,  &user_regs_struct::r9};
constexpr int kSyscallInstructionBytes = 2;
constexpr long kNoCall = -1;
constexpr std::size_t kScratchBytes = 1U << 16U;

StoppedCall call_in(pid_t id, const user_regs_struct& registers) {
  StoppedCall call{.thread = id, .number = static_cast<long>(registers.orig_rax)};
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    call.arguments.at(index) = registers.*kArgumentRegisters.at(index);
  }
  return call;
}

user_regs_struct registers_for(const StoppedCall& call, user_regs_struct registers) {
  registers.orig_rax = call.answer ? kNoCall : call.number;
  registers.rax = call.answer.value_or(registers.rax);
  for (std::size_t index = 0; !call.answer && index < call.arguments.size(); ++index) {
    registers.*kArgumentRegisters.at(index) = call.arguments.at(index);
  }
  return registers;
}

}  // namespace

bool Tracer::attach(pid_t process) try {
  constexpr long kOptions = PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD |
                            PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                            PTRACE_O_TRACEEXEC;
  checked(ptrace(PTRACE_SEIZE, process, nullptr, kOptions));
  threads_[process] = {};
  // The process was forked from the same program, so this address is good there too.
  const auto address = reinterpret_cast<std::uint64_t>(kArgumentRegisters.data());
  return !StoppedCall{.thread = process}.read(address, 1).empty();
} catch (const CallFailed& failure) {
  errno = failure.error;
  return false;
}

void Tracer::kill_job() {
  const std::scoped_lock lock(mutex_);
  is_ending_ = true;
  for (const auto& [id, thread] : threads_) {
    kill(id, SIGKILL);
  }
}

void Tracer::follow() {
  int status = 0;
  for (pid_t id = 0; (id = TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL))) > 0;) {
    std::unique_lock lock(mutex_);
    if (!WIFSTOPPED(status)) {
      threads_.erase(id);
    } else if (is_ending_) {
      kill(id, SIGKILL);
    } else {
      Thread& thread = threads_[id];
      lock.unlock();
      on_stop(id, thread, status);
    }
  }
  redirector_.keep_caches();
}

void Tracer::on_stop(pid_t id, Thread& thread, int status) {
  const int event = status >> 16;
  const int signal = WSTOPSIG(status);
  auto resume = PTRACE_CONT;
  long passed_on = 0;
  if (event == PTRACE_EVENT_SECCOMP) {
    resume = on_call(id, thread) ? PTRACE_SYSCALL : PTRACE_CONT;
  } else if (signal == (SIGTRAP | 0x80)) {
    on_return(id, thread);
  } else if (event == PTRACE_EVENT_EXEC) {
    // A thread that starts a program takes over the process's id.
    unsigned long former = id;
    ptrace(PTRACE_GETEVENTMSG, id, nullptr, &former);
    const std::scoped_lock lock(mutex_);
    threads_.erase(static_cast<pid_t>(former));
    threads_[id] = {};
    listener_.on_exec();
  } else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
    // As after Ctrl-Z.
    resume = PTRACE_LISTEN;
  } else if (event == 0) {
    passed_on = signal;
  }
  ptrace(resume, id, nullptr, passed_on);
}

bool Tracer::on_call(pid_t id, Thread& thread) {
  if (ptrace(PTRACE_GETREGS, id, nullptr, &thread.registers) != 0) {
    return false;
  }
  StoppedCall call = call_in(id, thread.registers);
  call.scratch = thread.scratch;
  try {
    redirector_.decide(call);
    if (!call.added.empty() && thread.scratch == 0) {
      thread.awaits_scratch = true;
      call.number = SYS_mmap;
      call.arguments = {0, kScratchBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, ~0UL,
                        0};
    } else if (!call.added.empty()) {
      require(call.added.size() <= kScratchBytes, ENAMETOOLONG);
      call.write(thread.scratch, call.added);
    }
  } catch (const CallFailed& failure) {
    call.answer = -failure.error;
  } catch (const Refusal& refusal) {
    call.answer = -EPERM;
    listener_.on_refusal(refusal.reason);
    kill_job();
  }
  if (!call.answer && call.added.empty() && !call.afterwards) {
    return false;
  }
  thread.afterwards = std::move(call.afterwards);
  const user_regs_struct changed = registers_for(call, thread.registers);
  ptrace(PTRACE_SETREGS, id, nullptr, &changed);
  return !call.answer;
}

// A program counts on a call leaving its arguments' registers as they were.
void Tracer::on_return(pid_t id, Thread& thread) {
  user_regs_struct now{};
  ptrace(PTRACE_GETREGS, id, nullptr, &now);
  const auto result = static_cast<long>(now.rax);
  user_regs_struct registers = thread.registers;
  registers.rax = result;
  if (std::exchange(thread.awaits_scratch, false) && result > 0) {
    // The thread makes its own call again.
    thread.scratch = result;
    registers.rax = registers.orig_rax;
    registers.rip -= kSyscallInstructionBytes;
  } else if (thread.afterwards) {
    try {
      registers.rax = thread.afterwards(result);
    } catch (const CallFailed& failure) {
      registers.rax = -failure.error;
    }
  }
  ptrace(PTRACE_SETREGS, id, nullptr, &registers);
}

}  // namespace funnel::protect
