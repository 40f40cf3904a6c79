#pragma once

#include <filesystem>
#include <memory>

#include "targets/pipeline/ranks/launcher.hpp"
#include "targets/pipeline/ranks/transport.hpp"

namespace funnel {

// Loads the MPI module that belongs to the program, and joins the launcher's other ranks. Throws an
// Error of kind unavailable if it cannot.
std::unique_ptr<Transport> start_mpi(const Launch& launch, const std::filesystem::path& program);

}  // namespace funnel
