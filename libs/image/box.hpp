#pragma once

namespace funnel::image {

struct Box {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
};

struct Crop {
  Box box;
  bool flipped = false;  // left to right
};

}  // namespace funnel::image
