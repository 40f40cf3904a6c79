#include "system/machine/descendants.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/clock.hpp"

namespace funnel::test {
namespace {

TEST(Descendants, CountOnceWhetherLivingOrWaitedFor) {
  const double before = descendants_cpu_seconds();
  const pid_t child = fork();
  if (child == 0) {
    while (process_cpu_seconds() < 0.2) {
    }
    raise(SIGSTOP);
    _exit(0);
  }
  waitpid(child, nullptr, WUNTRACED);
  EXPECT_NEAR(descendants_cpu_seconds() - before, 0.2, 0.09);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  EXPECT_NEAR(descendants_cpu_seconds() - before, 0.2, 0.09);
}

}  // namespace
}  // namespace funnel::test
