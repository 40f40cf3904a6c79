#include "experiment/sweep/default_source.hpp"

#include "base/error.hpp"
#include "base/url.hpp"

#ifdef FUNNEL_HAS_REMOTE
#include "remote/listing.hpp"
#include "targets/pipeline/plugin_host/activity.hpp"
#endif

namespace funnel {

std::string default_source(const std::optional<std::string>& dataset) {
  if (!dataset || !is_url(*dataset)) {
    return "disk_read";
  }
#ifdef FUNNEL_HAS_REMOTE
  try {
    return remote::holds_shards(*dataset, add_traffic) ? "stream_read" : "object_read";
  } catch (const BadInput& error) {
    reject(error.what());
  } catch (const Unavailable& error) {
    throw Error(ErrorKind::unavailable, error.what());
  }
#else
  throw Error(ErrorKind::unavailable,
              "this Funnel was built without remote datasets. Install libcurl4-openssl-dev and "
              "nettle-dev, and build it again.");
#endif
}

}  // namespace funnel
