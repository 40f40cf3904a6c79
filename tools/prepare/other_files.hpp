// The files that are not images, such as lists of labels. They are copied as they are.
#pragma once

#include "prepare/annotations/annotations.hpp"
#include "prepare/checksums.hpp"
#include "prepare/selection.hpp"

namespace funnel::prepare {

// All that are not scaled. With a limit, a few MB of them, and none from a class folder that gets
// no image.
Files select_other_files(const Source& source, const Request& request, const Files& images,
                         const Annotations& annotations);

// Whether the copy has its source's size and time.
bool is_copied(const SourceFile& file, const Source& source, Destination& destination);

// Throws Skip if the file cannot be read, or its name is taken. A failed write throws an Error.
void copy_other_file(const SourceFile& file, const Source& source, Destination& destination,
                     const Checksums& checksums);

}  // namespace funnel::prepare
