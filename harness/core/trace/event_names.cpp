#include "core/trace/event_names.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"

namespace funnel {

namespace {

// The profiler cuts a file's name down to what follows sys.path, so only its package is left to
// tell a library by.
constexpr std::string_view kGeneralPackages =
    " torch numpy scipy PIL cv2 pandas pyarrow triton typing_extensions fastcore fasttransform "
    "plum beartype pydantic optree lightning_utilities IPython ipykernel tornado traitlets click "
    "typer hydra omegaconf absl fire abc argparse ast asyncio base64 bdb bisect codecs collections "
    "concurrent contextlib contextvars copy copyreg csv ctypes dataclasses datetime dis encodings "
    "enum fnmatch fractions functools genericpath glob gzip hashlib heapq importlib inspect json "
    "linecache logging multiprocessing numbers operator os pathlib pickle posixpath queue random "
    "re runpy selectors shutil signal socket ssl statistics string subprocess tarfile tempfile "
    "textwrap threading tokenize traceback types typing unittest uuid warnings weakref zipfile "
    "_collections_abc _weakrefset ";
constexpr std::string_view kPurposefulPackages =
    " torchvision torchaudio torchmetrics torchrec torchdata torch_geometric torchao transformers "
    "diffusers accelerate datasets peft trl timm tokenizers safetensors sentence_transformers "
    "lightning pytorch_lightning lightning_fabric fastai ignite keras deepspeed megatron apex "
    "fairscale transformer_engine flash_attn xformers bitsandbytes einops kornia albumentations "
    "monai mmengine mmcv detectron2 ultralytics stable_baselines3 gymnasium sklearn vllm sglang "
    "ray tqdm rich wandb mlflow tensorboard tensorboardX ";

bool lists(std::string_view packages, std::string_view package) {
  return packages.find(' ' + std::string(package) + ' ') != std::string_view::npos;
}

Role role_of_file(const std::string& file, const Trace& trace) {
  const std::size_t installed = file.rfind("-packages/");
  const std::string path = installed == std::string::npos ? file : file.substr(installed + 10);
  const std::string package = path.substr(0, path.find_first_of("/."));
  if (trace.users_files && std::ranges::any_of(*trace.users_files, [&file](const auto& own) {
        return own == file || own.ends_with('/' + file);
      })) {
    return Role::users_frame;
  }
  const bool is_generated = file.starts_with('<') && !file.starts_with("<ipython-input");
  if (is_generated || lists(kGeneralPackages, package) ||
      mentions_any(file, {"/funnel_probe/", "/funnel_bench/", "/torchinductor_"}) ||
      (installed == std::string::npos && mentions_any(file, {"/lib/python3", "/bin/"}))) {
    return Role::none;
  }
  return trace.users_files || installed != std::string::npos || lists(kPurposefulPackages, package)
             ? Role::library_frame
             : Role::users_frame;
}

// "train.py(12): step", "nn.Module: Linear_3" or "<built-in method item of Tensor object>".
Meaning meaning_of_python(std::string_view name, const Trace& trace) {
  if (constexpr std::string_view kModule = "nn.Module: "; name.starts_with(kModule)) {
    name.remove_prefix(kModule.size());
    return {Role::module, {std::string(name.substr(0, name.rfind('_')))}, StepPart::forward};
  }
  const std::size_t close = name.rfind("): ");
  const std::size_t open = name.rfind('(', close);
  if (close == std::string_view::npos || open == std::string_view::npos) {
    return {};
  }
  const std::string line(name.substr(open + 1, close - open - 1));
  Meaning meaning{.place = {std::string(name.substr(close + 3)), std::string(name.substr(0, open)),
                            std::max(static_cast<int>(std::strtol(line.c_str(), nullptr, 10)), 0)}};
  const auto& [function, file, unused] = meaning.place;
  meaning.role = role_of_file(file, trace);
  if (meaning.role == Role::library_frame && mentions_any(function, {"wrap", "decorate", "<"})) {
    meaning.role = Role::none;
  }
  if (file.ends_with("torch/autograd/__init__.py") &&
      (function == "backward" || function == "grad")) {
    meaning.part = StepPart::backward;
  } else if (file.ends_with("torch/nn/modules/module.py") && function == "_call_impl") {
    meaning.part = StepPart::forward;
  }
  return meaning;
}

// Older versions file annotations under operators, so both go by their names alone.
Meaning meaning_of_operator(std::string_view name, HostEventKind kind) {
  const std::string text(name);
  if (name.starts_with("ProfilerStep#")) {
    return {Role::step};
  }
  if (name.starts_with("enumerate(DataLoader)#") || name.starts_with("enumerate(DataPipe)#")) {
    return {Role::loader};
  }
  // See python/funnel_bench/probe/profiling.py.
  if (constexpr std::string_view kWaited = "funnel: waited for data#"; name.starts_with(kWaited)) {
    const double microseconds = std::strtod(&text[kWaited.size()], nullptr);
    return {.role = Role::loader, .waited = microseconds < 1e12 ? 1e-6 * microseconds : 0};
  }
  if (name.starts_with("gloo:")) {
    return {Role::collective};
  }
  if (name.starts_with("Optimizer.")) {
    return {Role::label, {text.substr(text.find('#') + 1)}, StepPart::optimizer};
  }
  if (name.starts_with("autograd::engine::") || name.starts_with("torch::autograd::") ||
      (kind == HostEventKind::op && mentions_any(name, {"Backward"}))) {
    return {.part = StepPart::backward};
  }
  if (name.starts_with("Torch-Compiled Region") || name == "CompiledFunction") {
    return {.part = StepPart::forward};
  }
  const bool is_operator = mentions_any(name, {"::"}) || name.starts_with("triton_");
  return {kind == HostEventKind::op && is_operator ? Role::op : Role::label, {text}};
}

Meaning meaning_of_gpu_call(std::string_view name) {
  const bool copies_at_once = mentions_any(name, {"Memcpy"}) && !mentions_any(name, {"Async"});
  if (mentions_any(name, {"EventSynchronize"})) {
    return {Role::event_sync};
  }
  if (mentions_any(name, {"Synchronize"}) || name.ends_with("Free") || copies_at_once) {
    return {Role::sync};
  }
  return {};
}

}  // namespace

Meaning meaning_of(std::string_view name, HostEventKind kind, const Trace& trace) {
  if (kind == HostEventKind::python) {
    return meaning_of_python(name, trace);
  }
  return kind == HostEventKind::gpu_call ? meaning_of_gpu_call(name)
                                         : meaning_of_operator(name, kind);
}

}  // namespace funnel
