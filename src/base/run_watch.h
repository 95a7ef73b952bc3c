#pragma once

#include "base/function_ref.h"

namespace tercel {

/// A way to stop long work, by throwing from `check`. A caller sets one up around its call into the engine.
/// Watches nest, and all of them are asked. A run takes its caller's when it starts, and they reach each
/// operator in the `RunContext`.
class RunWatch {
 public:
  explicit RunWatch(FunctionRef<void()> check);
  RunWatch(const RunWatch&) = delete;
  RunWatch& operator=(const RunWatch&) = delete;
  ~RunWatch();

  /// Asks this watch and those around it. It takes a few nanoseconds, or a reading of the clock.
  void check() const;

  /// The innermost watch of this thread, or null.
  static const RunWatch* of_caller();
  /// For long work outside a run, such as planning or reading a data set.
  static void check_caller();

  /// Hides this thread's watches from work that must not throw.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    const RunWatch* hidden_;
  };

 private:
  FunctionRef<void()> check_;
  const RunWatch* outer_;
};

}  // namespace tercel
