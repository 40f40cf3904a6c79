#include "sampler/known_code.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "sampler/sampled_stack.hpp"

namespace funnel {

namespace {

using Names = std::initializer_list<std::string_view>;

bool is_within(std::string_view module, std::string_view package) {
  return module.starts_with(package) &&
         (module.size() == package.size() || module[package.size()] == '.');
}

bool is_in(const LibraryFrame& frame, Names packages) {
  return std::ranges::any_of(packages, [&](auto name) { return is_within(frame.module, name); });
}

bool is_named(const LibraryFrame& frame, Names functions) {
  return std::ranges::find(functions, frame.function) != functions.end();
}

struct Sign {
  std::string_view package;
  // Empty for any.
  std::string_view function;
  StackTag tag;
};

constexpr auto kSigns = std::to_array<Sign>({
    {"torch.utils.data.dataloader", "", kInLoader},
    {"torch.utils.data.dataloader", "_next_index", kInSampler},
    {"torch.utils.data._utils.worker", "_worker_loop", kInWorker},
    {"torchdata.stateful_dataloader.worker", "_worker_loop", kInWorker},
    {"tensorflow.python.data.ops.iterator_ops", "", kInLoader},
    {"tensorflow.python.data.ops.from_generator_op", "", kInSerialGenerator},
    {"jax._src.compiler", "", kCompiling},
    {"jax._src.interpreters.mlir", "", kCompiling},
    {"jax._src.interpreters.pxla", "compile", kCompiling},
    {"torch._dynamo.convert_frame", "", kCompiling},
    {"tensorflow.python.framework.func_graph", "func_graph_from_py_func", kCompiling},
    {"numba.core.compiler", "", kCompiling},
    {"triton.compiler.compiler", "compile", kCompiling},
    {"torch.distributed", "", kInCollective},
    {"torch.nn.parallel.distributed", "_pre_forward", kInCollective},
    // It ends with the gradients' all-reduce.
    {"torch.autograd", "backward", kInCollective},
    {"funnel_worker.calls", "_timed", kInStageCall},
    {"asyncio", "", kOnEventLoop},
    {"uvicorn.protocols", "", kInServer},
    {"starlette", "", kInServer},
    {"aiohttp.web", "", kInServer},
    {"aiohttp.web_protocol", "", kInServer},
    {"uvicorn.server", "run", kInServer},
    {"tornado.web", "", kInServer},
    {"sanic", "", kInServer},
    {"hypercorn", "", kInServer},
    {"granian", "", kInServer},
    {"http.client", "", kInHttpClient},
    {"httpx", "", kInHttpClient},
    {"requests", "", kInHttpClient},
    {"aiohttp.client", "", kInHttpClient},
    {"subprocess", "", kAwaitingChild},
    {"multiprocessing", "", kAwaitingChild},
    {"threading", "join", kJoining},
    {"threading", "_shutdown", kJoining},
    {"concurrent.futures._base", "", kJoining},
});

}  // namespace

unsigned tags_of(const LibraryFrame& frame) {
  unsigned tags = 0;
  for (const auto& [package, function, tag] : kSigns) {
    if (is_within(frame.module, package) && (function.empty() || function == frame.function)) {
      tags |= tag;
    }
  }
  return tags;
}

bool is_importing(const LibraryFrame& frame) { return is_in(frame, {"importlib._bootstrap"}); }

bool starts_process(const LibraryFrame& frame) {
  return is_in(frame, {"multiprocessing.process", "multiprocess.process"}) &&
         frame.function == "_bootstrap";
}

bool fetches_in_worker(const LibraryFrame& frame) {
  return is_in(frame, {"torch.utils.data._utils.fetch"});
}

bool takes_over(const LibraryFrame& frame) {
  return is_event_loop(frame) || (tags_of(frame) & kInLoader) != 0 ||
         (meaning_of(frame) == 2 && is_named(frame, {"fit", "train", "learn", "get_preds"}));
}

bool waits_for_others(const LibraryFrame& frame) {
  return is_event_loop(frame) ||
         is_in(frame, {"threading", "queue", "selectors", "subprocess", "concurrent",
                       "multiprocessing", "multiprocess", "torch.distributed.elastic"});
}

bool only_sleeps(const LibraryFrame& frame) {
  return waits_for_others(frame) &&
         (is_named(frame, {"wait", "select", "_worker"}) || is_in(frame, {"asyncio.runners"}));
}

bool is_event_loop(const LibraryFrame& frame) {
  return is_in(frame, {"asyncio", "uvloop", "socketserver", "gevent.hub"});
}

int meaning_of(const LibraryFrame& frame) {
  if (waits_for_others(frame) || frame.function.starts_with('<') ||
      mentions_any(frame.function, {"wrap", "decorate", "error_handler"}) ||
      is_named(frame, {"__call__", "__next__", "__iter__", "inner", "_inner", "function"}) ||
      is_in(frame, {"runpy", "funnel_worker", "contextlib", "anyio", "torch.nn.modules.module",
                    "torch.utils.data.dataloader", "torch.utils.data._utils.fetch",
                    "torch.utils.data._utils.worker"})) {
    return 0;
  }
  const bool is_general =
      frame.is_standard ||
      is_in(frame, {"torch", "tensorflow", "jax", "jaxlib", "numpy", "scipy", "PIL", "cv2",
                    "pandas", "pyarrow", "fastcore", "fasttransform", "plum", "beartype",
                    "pydantic", "optree", "typing_extensions", "lightning_utilities"});
  const bool is_private = frame.function.starts_with('_') && !frame.function.ends_with("__");
  return is_general ? (is_private ? 0 : 1) : 2;
}

}  // namespace funnel
