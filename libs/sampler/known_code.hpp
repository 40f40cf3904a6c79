// What Funnel knows of libraries by their frames alone. It must hold for a job without the probe.
#pragma once

#include <string>
#include <string_view>

namespace funnel {

struct LibraryFrame {
  // Such as "torch.utils.data.dataloader".
  std::string_view module;
  std::string_view function;
  bool is_standard = false;
};

// The StackTags of any stack that has this frame.
unsigned tags_of(const LibraryFrame& frame);

bool is_importing(const LibraryFrame& frame);
// Beyond it, a forked process has its parent's frames.
bool starts_process(const LibraryFrame& frame);
bool fetches_in_worker(const LibraryFrame& frame);
// Beneath it, the job is the library's: a trainer, an event loop or a loader.
bool takes_over(const LibraryFrame& frame);
// A thread that sleeps here has nothing to do until another, or a request, wakes it.
bool waits_for_others(const LibraryFrame& frame);
// A thread that is ready to run here has only just been woken.
bool only_sleeps(const LibraryFrame& frame);
bool is_event_loop(const LibraryFrame& frame);

// From 0 for plumbing, over 1 for a general library, to 2 for one that knows the job's purpose.
int meaning_of(const LibraryFrame& frame);

}  // namespace funnel
