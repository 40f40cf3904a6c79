// What Funnel and funnel-protect say to each other: one of these bytes, and perhaps a text.
#pragma once

namespace funnel {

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
