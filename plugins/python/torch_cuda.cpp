#include "torch.hpp"

FUNNEL_PLUGIN(funnel::python::Torch<true>)
