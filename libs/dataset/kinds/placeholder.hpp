// What a failed download or an unfinished checkout leaves in place of a file.
#pragma once

#include <string_view>

namespace funnel {

// What the first bytes show a file to be, with the next step. Null if it may be real data.
const char* placeholder_for_binary(std::string_view start);

// The same, but text is real data unless the name promises an image, a recording or the like.
const char* placeholder_for(std::string_view name, std::string_view start);

// Also a web page under any name but a web page's.
const char* placeholder_for_download(std::string_view name, std::string_view start);

}  // namespace funnel
