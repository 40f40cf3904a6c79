// Reduces a process's sample to the frames that mean something, and to what each thread is doing.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "sampler/sampled_stack.hpp"

namespace funnel {

struct ThreadReading {
  int tid = 0;
  SampledStack stack;
  SampledTime time;
};

// A library's frame under the user's own.
struct Beneath;

class StackReader {
 public:
  // Without threads that are importing, and without workers that have no work.
  std::vector<ThreadReading> read(const ProcessSample& sample);

  // What only the probe knows.
  void name_thread(int tid, const std::string& name);
  void name_file(const std::string& file, const std::string& name) { file_names_[file] = name; }
  void note_loop_at(const std::string& line) { loop_lines_.insert(line); }

 private:
  struct Origin {
    // Empty for the user's own files.
    std::string module;
    bool is_standard = false;
    bool is_funnels = false;
  };
  struct Reduced {
    SampledStack stack;
    bool waits_for_others = false;
    bool only_sleeps = false;
    bool is_event_loop = false;
    bool in_library = false;
  };
  struct Thread {
    std::shared_ptr<const Frames> frames;
    std::optional<Reduced> reduced;
    // What it has used since it was last seen at work.
    double cpu = 0;
  };

  const Origin& origin_of(const std::string& file);
  void note_libraries(const std::vector<Beneath>& beneath, Reduced& reduced) const;
  std::optional<ThreadReading> read_thread(const ProcessSample& sample, const ThreadSample& thread);
  std::optional<Reduced> reduce(const Frames& frames);
  [[nodiscard]] std::string name_of(const ThreadSample& thread) const;

  std::unordered_map<std::string, Origin> origins_;
  std::unordered_map<int, Thread> threads_;
  std::unordered_map<int, std::string> thread_names_;
  std::map<std::string, std::string> file_names_;
  std::set<std::string> loop_lines_;
};

}  // namespace funnel
