#include "core/trace/contexts.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace funnel {

namespace {

// A comprehension or a lambda is a part of the function that it is in.
bool is_nameless(const CodePlace& frame) {
  return frame.function.starts_with('<') && frame.function != "<module>";
}

void enter(Context& context, const Meaning& meaning) {
  // A model may be called in a backward pass, or by an optimiser's closure.
  if (meaning.part && (context.part != StepPart::backward || *meaning.part != StepPart::forward)) {
    context.part = *meaning.part;
  }
  if (meaning.role == Role::users_frame) {
    const bool stays = is_nameless(meaning.place) && context.function != nullptr &&
                       context.function->file == meaning.place.file;
    context.function = stays ? context.function : &meaning.place;
    context.inside = nullptr;
    context.line = meaning.place.line;
    context.line_is_exact = false;
  } else if (meaning.role == Role::library_frame ||
             (context.inside == nullptr &&
              (meaning.role == Role::module || meaning.role == Role::label))) {
    context.inside = &meaning.place;
  }
}

}  // namespace

std::size_t Contexts::Hash::operator()(const Context& context) const {
  std::size_t hash = 0;
  for (const std::size_t field :
       {std::hash<const void*>{}(context.function), std::hash<const void*>{}(context.inside),
        static_cast<std::size_t>(context.line), static_cast<std::size_t>(context.part),
        std::size_t{context.op}, std::size_t{context.inner_op}, std::size_t{context.call}}) {
    hash = (hash * 1'000'003) + field;
  }
  return hash;
}

Contexts::Contexts(const Trace& trace) : trace_(&trace), known_(trace.names.size()) {
  id_of({});
  shows_model_ = std::ranges::any_of(trace.host, [this](const HostEvent& event) {
    return event.stack != 0 || meaning(event).part == StepPart::forward;
  });
}

ContextId Contexts::id_of(const Context& context) {
  const auto [entry, is_new] = ids_.try_emplace(context, static_cast<ContextId>(all_.size()));
  if (is_new) {
    all_.push_back(context);
  }
  return entry->second;
}

const Meaning& Contexts::meaning(const HostEvent& event) {
  const Meaning*& known = known_[event.name].at(static_cast<std::size_t>(event.kind));
  if (known == nullptr) {
    known = &meanings_.emplace_back(meaning_of(trace_->names[event.name], event.kind, *trace_));
  }
  return *known;
}

const std::vector<const Meaning*>& Contexts::frames_of(NameId stack) {
  const auto [entry, is_new] = stacks_.try_emplace(stack);
  if (is_new) {
    for (const std::string& frame : split(trace_->names[stack], ';')) {
      entry->second.push_back(
          &meanings_.emplace_back(meaning_of(frame, HostEventKind::python, *trace_)));
    }
    std::ranges::reverse(entry->second);
  }
  return entry->second;
}

Context Contexts::within(Context outer, const HostEvent& event) {
  if (event.stack != 0 && outer.op == 0) {
    for (const Meaning* frame : frames_of(event.stack)) {
      enter(outer, *frame);
    }
    outer.line_is_exact = true;
  }
  const Meaning& own = meaning(event);
  enter(outer, own);
  if (own.role == Role::op) {
    outer.op = outer.op == 0 ? event.name : outer.op;
    outer.inner_op = event.name;
    outer.part = outer.part == StepPart::other && !shows_model_ ? StepPart::forward : outer.part;
  } else if (event.kind == HostEventKind::gpu_call) {
    outer.call = event.name;
  }
  return outer;
}

}  // namespace funnel
