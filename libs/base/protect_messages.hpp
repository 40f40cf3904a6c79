// What Funnel and funnel-protect say to each other: one of these bytes, and perhaps a text.
#pragma once

namespace funnel {

// Unless it is empty, the job may connect to other machines in any way.
inline constexpr const char* kAllowNetworkVariable = "FUNNEL_PROTECT_ALLOW_NETWORK";

enum class ProtectMessage : char {
  started = 's',
  // With the errno.
  cannot_run = 'r',
  // These two come with the reason.
  cannot_protect = 'p',
  refused = 'x',
  // From Funnel. If its socket closes without this, it was killed.
  end = 'e'
};

}  // namespace funnel
