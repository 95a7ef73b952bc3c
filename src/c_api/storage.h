#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tercel {

/// Owns what the pointers of a C struct point to. Nothing in it ever moves.
class CStorage {
 public:
  template <class T>
  const T* keep(T value) {
    const auto kept = std::make_shared<const T>(std::move(value));
    kept_.push_back(kept);
    return kept.get();
  }

  template <class T>
  const T* array(std::vector<T> items) {
    return keep(std::move(items))->data();
  }

  const char* text(std::string value) { return keep(std::move(value))->c_str(); }

  const char* const* texts(std::vector<std::string> values) {
    std::vector<const char*> pointers;
    for (const std::string& value : *keep(std::move(values))) pointers.push_back(value.c_str());
    return array(std::move(pointers));
  }

 private:
  std::vector<std::shared_ptr<const void>> kept_;
};

/// A C struct that is handed out by itself, and freed with all that it points to.
template <class Struct>
struct WithStorage : Struct {
  CStorage storage;
};

}  // namespace tercel
