#pragma once

#include <sys/types.h>

namespace funnel {

// Makes SIGINT, SIGTERM and SIGHUP ask for an orderly stop. A pipe that has lost its reader no
// longer ends the process, so that a result is not lost with a progress line.
void catch_interrupts();
bool is_interrupted();

// Throws an Error of kind interrupted once one of them has arrived.
void throw_if_interrupted();

// A write to a pipe without a reader then fails, and raises nothing. Programs that are started
// later do not inherit this.
void survive_broken_pipes();

// From now on Ctrl-Z also stops this process group, which has no terminal. Zero is none.
void suspend_along(pid_t group);

}  // namespace funnel
