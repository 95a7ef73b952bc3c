#pragma once

#include <concepts>
#include <functional>
#include <string_view>
#include <type_traits>
#include <utility>

namespace tercel {

class RunContext;

/// The name of the kernel that is an operator's own `run`.
inline constexpr std::string_view kPlainKernel = "plain";

/// One step of a run, made for one set of shapes.
class Task {
 public:
  using Function = std::function<void(RunContext&)>;

  Task() = default;
  /// `kernel` is a literal, which profiles show.
  Task(std::string_view kernel, Function function) : function_(std::move(function)), kernel_(kernel) {}
  /// For an operator with only one fast way, which needs no name of its own.
  template <class Callable>
    requires(!std::same_as<Callable, Task> && std::invocable<const Callable&, RunContext&>)
  Task(Callable callable) : Task("vector", std::move(callable)) {}

  explicit operator bool() const { return static_cast<bool>(function_); }
  void operator()(RunContext& context) const { function_(context); }
  std::string_view kernel() const { return kernel_; }

 private:
  Function function_;
  std::string_view kernel_;
};

}  // namespace tercel
