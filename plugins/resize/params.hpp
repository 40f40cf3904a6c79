#pragma once

#include <vector>

#include "funnel/cpp/declaration.hpp"

namespace funnel::image {

// The same in every back end, so that a sweep can swap them.
inline std::vector<Param> resize_params() {
  return {Param::text("fit", "stretch", "stretch the whole image, or crop its central square")
              .choices({"stretch", "crop"}),
          Param::boolean("antialias", "true",
                         "average all pixels when shrinking; false samples bilinearly")};
}

}  // namespace funnel::image
