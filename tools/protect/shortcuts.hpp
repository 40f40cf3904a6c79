// What the tracer shares with preload.cpp, so that the most frequent calls need no stop.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace funnel::protect {

// It holds the path of a Shortcuts to map.
inline constexpr const char* kShortcutsVariable = "FUNNEL_PROTECT_SHORTCUTS";

// The filter passes a call whose first argument, a descriptor, has this in its unused upper half.
inline constexpr std::uint32_t kShortcutMark = 0x46756e6c;

inline constexpr const char* kStorePrefix = ".funnel-writes-";

class Shortcuts {
 public:
  // A Bloom filter holds the names, without their folders. A false match costs only time.
  void add_changed(std::string_view name) { set(hash_of(name)); }
  void add_every_name() { has_every_name_ = true; }
  void add_link() { has_links_ = true; }

  [[nodiscard]] bool may_affect(std::string_view path) const {
    std::string_view name = path;
    name.remove_prefix(path.rfind('/') + 1);
    return has_every_name_ || name.empty() || name == "." || name == ".." || is_set(hash_of(name));
  }

  // Whether the kernel may be wrong that a path is missing. The way may lead through something of
  // the job's, or start inside a store.
  [[nodiscard]] bool may_hide(std::string_view path) const {
    if (has_links_ || !path.starts_with('/') || path.starts_with("/proc/") ||
        path.starts_with("/dev/") || path.find(kStorePrefix) != std::string_view::npos) {
      return true;
    }
    while (!path.empty() && !may_affect(path)) {
      path.remove_suffix(path.size() - path.rfind('/'));
    }
    return !path.empty();
  }

  // The store's side of /dev/shm, once there is one.
  void set_shared_memory_folder(std::string_view path) {
    if (!has_shared_memory_ && path.size() < shared_memory_folder_.size()) {
      path.copy(shared_memory_folder_.data(), path.size());
      has_shared_memory_ = true;
    }
  }
  [[nodiscard]] const char* shared_memory_folder() const {
    return has_shared_memory_ ? shared_memory_folder_.data() : nullptr;
  }

 private:
  static constexpr unsigned kHashBits = 22;

  // FNV-1a, and a multiplication that carries its last bytes into the top bits.
  static std::uint64_t hash_of(std::string_view name) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char letter : name) {
      hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
    }
    return hash * 0x9e3779b97f4a7c15;
  }
  void set(std::uint64_t hash) {
    const std::uint64_t bit = hash >> (64 - kHashBits);
    words_[bit / 64] |= std::uint64_t{1} << (bit % 64);
  }
  [[nodiscard]] bool is_set(std::uint64_t hash) const {
    const std::uint64_t bit = hash >> (64 - kHashBits);
    return ((words_[bit / 64] >> (bit % 64)) & 1U) != 0;
  }

  std::atomic<bool> has_every_name_;
  std::atomic<bool> has_links_;
  std::atomic<bool> has_shared_memory_;
  std::array<char, 128> shared_memory_folder_;
  std::array<std::atomic<std::uint64_t>, (1U << kHashBits) / 64> words_;
};

}  // namespace funnel::protect
