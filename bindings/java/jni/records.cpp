#include "records.h"

#include <algorithm>
#include <string_view>

namespace tercel {
namespace {

class JavaRecord {
 public:
  void add(int64_t number) { bytes_.append(reinterpret_cast<const char*>(&number), sizeof number); }
  void add(double number) { bytes_.append(reinterpret_cast<const char*>(&number), sizeof number); }

  void add(std::string_view text) {
    add_count(text.size());
    bytes_ += text;
  }

  void add(const tercel_spec* spec) {
    add(spec->name);
    add(spec->type_text);
    add(int64_t{spec->type});
    add(int64_t{spec->rank});
    add_list(spec->shape, std::max(spec->rank, 0));
    add_list(spec->dimension_names, std::max(spec->rank, 0));
  }

  void add(const tercel_step* step) {
    for (const char* text : {step->name, step->type, step->kernel, step->dynamic_cause}) add(text);
    add_list(step->nodes, step->node_count);
    for (const double time : {step->median_us, step->p10_us, step->p90_us}) add(time);
    add(step->flops);
    add(step->bytes);
  }

  void add_count(size_t count) { add(static_cast<int64_t>(count)); }

  template <class T>
  void add_list(const T* items, size_t count) {
    add_count(count);
    for (size_t i = 0; i < count; ++i) add(items[i]);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace

std::string java_record_of(const tercel_info& info) {
  JavaRecord record;
  record.add_list(info.inputs, info.input_count);
  record.add_list(info.outputs, info.output_count);
  record.add_list(info.labels, info.label_count);
  record.add_list(info.warnings, info.warning_count);
  record.add_count(info.metadata_count);
  for (size_t i = 0; i < info.metadata_count; ++i) {
    record.add(info.metadata_keys[i]);
    record.add(info.metadata_values[i]);
  }
  record.add_count(info.threads);
  return record.bytes();
}

std::string java_record_of(const tercel_profile& profile) {
  JavaRecord record;
  record.add(profile.runs);
  record.add(profile.median_us);
  record.add_list(profile.steps, profile.step_count);
  return record.bytes();
}

}  // namespace tercel
