#include "prepare/orientation.hpp"

#include <fmt/core.h>

namespace funnel::prepare {

std::string orientation_exif(const image::ImageHeader& header) {
  using namespace std::string_literals;
  // An upright tag is needed only to overrule XMP's.
  if (header.orientation == image::kUpright &&
      (!header.has_exif_orientation || header.xmp_orientation == image::kUpright)) {
    return "";
  }
  // A big-endian TIFF directory with one entry: tag 274, of one SHORT.
  return "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s +
         static_cast<char>(header.orientation) + std::string(6, '\0');
}

std::string orientation_xmp(const image::ImageHeader& header) {
  if (header.xmp_orientation == image::kUpright) {
    return "";
  }
  return fmt::format(
      R"(<x:xmpmeta xmlns:x="adobe:ns:meta/">)"
      R"(<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">)"
      R"(<rdf:Description xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="{}"/>)"
      "</rdf:RDF></x:xmpmeta>",
      header.xmp_orientation);
}

}  // namespace funnel::prepare
