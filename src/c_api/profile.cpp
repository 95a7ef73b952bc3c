#include "c_api/guard.h"
#include "c_api/inputs.h"
#include "profile/measure/profile_named.h"

namespace tercel {
namespace {

tercel_step c_step(const StepProfile& step, CStorage& storage) {
  return {.name = storage.text(step.name),
          .type = storage.text(step.type),
          .kernel = storage.text(step.kernel),
          .dynamic_cause = storage.text(step.dynamic_cause),
          .node_count = step.nodes.size(),
          .nodes = storage.texts(step.nodes),
          .median_us = step.median_us,
          .p10_us = step.p10_us,
          .p90_us = step.p90_us,
          .flops = step.flops.value_or(-1),
          .bytes = step.bytes};
}

tercel_profile* new_c_profile(const RunProfile& run) {
  auto result = std::make_unique<WithStorage<tercel_profile>>();
  CStorage& storage = result->storage;
  std::vector<const tercel_step*> steps;
  for (const StepProfile& step : run.steps) steps.push_back(storage.keep(c_step(step, storage)));
  result->step_count = steps.size();
  result->steps = storage.array(std::move(steps));
  result->runs = run.runs;
  result->median_us = run.median_us;
  return result.release();
}

}  // namespace
}  // namespace tercel

tercel_status tercel_session_profile(const tercel_session* session, const tercel_tensor* inputs,
                                     size_t input_count, int64_t runs, tercel_profile** profile) {
  return tercel::status_of_call([&] {
    *tercel::non_null(profile, "profile") = nullptr;
    const tercel_session& handle = *tercel::non_null(session, "session");
    const auto named = tercel::named_c_inputs(handle.calls, tercel::c_array(inputs, input_count, "inputs"));
    *profile = tercel::new_c_profile(tercel::profile_named(handle.session, named, {.runs = runs}));
  });
}

void tercel_profile_free(tercel_profile* profile) {
  delete static_cast<tercel::WithStorage<tercel_profile>*>(profile);
}
