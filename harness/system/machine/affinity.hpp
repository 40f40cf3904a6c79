#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace funnel {

// The CPUs that the calling thread may run on, in order. Never empty.
std::vector<int> allowed_cpus();

// To and from the kernel's "0-3,8".
std::set<int> parse_cpu_list(std::string_view text);
std::string cpu_list_text(const std::set<int>& cpus);

}  // namespace funnel
