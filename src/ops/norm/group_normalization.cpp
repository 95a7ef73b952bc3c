// GroupNormalization, and InstanceNormalization, whose groups are single channels.

#include "ops/norm/normalization.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// An input as [batch, groups, members, size].
struct ChannelGroups {
  int64_t batch;
  int64_t groups;
  int64_t members;
  int64_t size;
  bool scales_groups;

  /// Where the scale and the bias are for a channel of the `group`th group in the whole batch.
  int64_t parameter(int64_t group, int64_t member) const {
    return scales_groups ? group % groups : group % groups * members + member;
  }
};

void normalize_groups(RunContext& run, const ChannelGroups& shape, double epsilon) {
  const float* x = run.floats(0);
  const float* scale = run.floats(1);
  const float* bias = run.floats(2);
  float* y = run.output_floats(0);
  const int64_t count = shape.members * shape.size;
  run.pool().parallel_for(
      shape.batch * shape.groups, 16 * count, [&](int64_t begin, int64_t end, int /*thread*/) {
        for (int64_t group = begin; group < end; ++group) {
          const Moments moments = kernels::moments_of(x + group * count, count);
          const auto mean = static_cast<float>(moments.mean);
          for (int64_t member = 0; member < shape.members; ++member) {
            const int64_t parameter = shape.parameter(group, member);
            const int64_t start = group * count + member * shape.size;
            const double factor = normalizing_factor(scale[parameter], moments.variance, epsilon);
            // The bias makes up for rounding the mean, which matters where that dwarfs the deviations.
            const double shift = bias[parameter] + (mean - moments.mean) * factor;
            kernels::normalize_plane(x + start, shape.size, mean, static_cast<float>(factor),
                                     static_cast<float>(shift), y + start);
          }
        }
      });
}

class GroupNormalization final : public Operator {
 public:
  GroupNormalization(const NodeContext& node, bool per_instance)
      : epsilon_(node.get_float("epsilon", 1e-5F)), scales_groups_(!per_instance && node.opset() < 21) {
    // The statistics are never less precise than a float.
    node.ignore({"stash_type"});
    if (per_instance) return;
    groups_ = node.get_int("num_groups");
    require(*groups_ > 0, "'num_groups' must be positive, but is {}", *groups_);
  }

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_one_type();
  }

  void infer_shapes(InferContext& context) const override {
    const Dims& input = context.shape(0);
    if (input.size() < 2) reject("the input must have shape [N, C, ...], but has {}", list_text(input));
    if (groups_ && input[1].known() && input[1].value() % *groups_ != 0) {
      reject("{} channels cannot be split into {} equal groups", input[1], *groups_);
    }
    const Dims parameters{scales_groups_ ? Dim(groups_.value_or(0)) : input[1]};
    context.require_shape(1, parameters, "the scale");
    context.require_shape(2, parameters, "the bias");
    context.set_shape(0, input);
  }

  void run(RunContext& context) const override {
    const ChannelGroups shape = groups_of(context.input(0).shape());
    const double* x = context.read<double>(0).data();
    const std::span<const double> scale = context.read<double>(1);
    const std::span<const double> bias = context.read<double>(2);
    double* y = context.write<double>(0).data();
    for (int64_t group = 0; group < shape.batch * shape.groups; ++group) {
      const Moments moments = moments_at(x, {1, 1, shape.members * shape.size}, 0);
      for (int64_t member = 0; member < shape.members; ++member, x += shape.size, y += shape.size) {
        const int64_t parameter = shape.parameter(group, member);
        const double factor = normalizing_factor(scale[parameter], moments.variance, epsilon_);
        for (int64_t i = 0; i < shape.size; ++i) y[i] = (x[i] - moments.mean) * factor + bias[parameter];
      }
    }
  }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float32) return {};
    return [shape = groups_of(context.sizes(0)), epsilon = epsilon_](RunContext& run) {
      normalize_groups(run, shape, epsilon);
    };
  }

 private:
  ChannelGroups groups_of(IntSpan input) const {
    const int64_t groups = groups_.value_or(input[1]);
    return {input[0], groups, input[1] / groups, element_count(input.subspan(2)), scales_groups_};
  }

  double epsilon_;
  /// Before opset 21, the scale and the bias have one number for each group.
  bool scales_groups_;
  std::optional<int64_t> groups_;
};

}  // namespace

void register_group_normalization(OpRegistry& registry) {
  registry.add<GroupNormalization>("GroupNormalization", {.since = 18, .inputs = {3}},
                                   /*per_instance=*/false);
  registry.add<GroupNormalization>("InstanceNormalization", {.inputs = {3}}, /*per_instance=*/true);
}

}  // namespace tercel
