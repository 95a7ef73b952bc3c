#include "base/run_watch.h"

#include <utility>

namespace tercel {
namespace {

const RunWatch*& innermost_watch() {
  thread_local const RunWatch* watch = nullptr;
  return watch;
}

}  // namespace

RunWatch::RunWatch(FunctionRef<void()> check)
    : check_(check), outer_(std::exchange(innermost_watch(), this)) {}

RunWatch::~RunWatch() { innermost_watch() = outer_; }

void RunWatch::check() const {
  for (const RunWatch* watch = this; watch; watch = watch->outer_) watch->check_();
}

const RunWatch* RunWatch::of_caller() { return innermost_watch(); }

void RunWatch::check_caller() {
  if (const RunWatch* watch = innermost_watch()) watch->check();
}

RunWatch::Pause::Pause() : hidden_(std::exchange(innermost_watch(), nullptr)) {}

RunWatch::Pause::~Pause() { innermost_watch() = hidden_; }

}  // namespace tercel
