#include "model/onednn/cpu.hpp"

#include <cstring>
#include <fstream>
#include <new>

#include "model/host_budget.hpp"

namespace funnel::onednn {

namespace {

using namespace model;

class HostStream : public Stream {
 public:
  explicit HostStream(std::uint64_t available_bytes) : budget_(available_bytes) {}

  Memory allocate(std::size_t bytes) override {
    static constexpr std::align_val_t kPage{4096};
    budget_.take(bytes);
    return {static_cast<std::byte*>(operator new(bytes, kPage)), [this, bytes](std::byte* data) {
              operator delete(data, kPage);
              budget_.give_back(bytes);
            }};
  }
  double complete(const std::function<void()>& body) override {
    body();
    return 0;
  }
  void copy(void* to, const void* from, std::size_t bytes, Direction /*direction*/) override {
    std::memcpy(to, from, bytes);
  }
  void zero(void* data, std::size_t bytes) override { std::memset(data, 0, bytes); }

 private:
  HostBudget budget_;
};

std::string cpu_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (const std::size_t colon = line.find(": ");
        line.starts_with("model name") && colon != std::string::npos) {
      return line.substr(colon + 2);
    }
  }
  return "CPU";
}

class Cpu : public Platform {
 public:
  // A config's GPU index must not stop it from falling back to the CPU.
  DeviceInfo info(int /*device*/) override { return {.name = name_}; }
  std::unique_ptr<Stream> open(int /*device*/, std::uint64_t available_bytes) override {
    return std::make_unique<HostStream>(available_bytes);
  }

 private:
  std::string name_ = cpu_name();
};

}  // namespace

Platform& cpu() {
  static Cpu instance;
  return instance;
}

}  // namespace funnel::onednn
