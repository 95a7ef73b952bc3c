#include "compare/matching.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "eval/difference.h"

namespace tercel {
namespace {

double error_between(const ValueTrace& a, const ValueTrace& b) {
  Difference difference;
  for (size_t run = 0; run < a.size(); ++run) difference.add(a[run].values<float>(), b[run].values<float>());
  return difference.relative();
}

/// As balancing makes them, and a wrong weight or a wrong scale does not.
bool are_all_unlike(std::vector<float> factors) {
  std::ranges::sort(factors);
  const auto is_one = [](float factor) { return std::abs(factor - 1) < 0.03F; };
  return factors[factors.size() * 3 / 4] > 1.1F * factors[factors.size() / 4] &&
         2 * std::ranges::count_if(factors, is_one) < std::ssize(factors);
}

class ValueMatcher {
 public:
  ValueMatcher(const ComparedModel& model, const TracedValues& a, const TracedValues& b,
               const MatchingRules& rules)
      : model_(model), a_(a), b_(b), rules_(rules), is_taken_(b.values.size()) {}

  std::vector<ValuePair> match() {
    match_names();
    if (rules_.has_places) match_places();
    for (const auto& [index, pair] : pairs_) known_.insert(a_.values[index].name);
    if (rules_.expects_balancing) undo_balancing();
    settle_false_pairs();
    std::vector<ValuePair> pairs;
    for (auto& [index, pair] : pairs_) pairs.push_back(std::move(pair));
    return pairs;
  }

 private:
  void add(size_t a, size_t b, bool is_by_name) {
    if (pairs_.contains(a) || is_taken_[b]) return;
    const std::optional<Alignment> alignment =
        best_alignment(a_.traces[a], b_.traces[b], !is_by_name || !rules_.has_places);
    if (!alignment) return;
    ValuePair& pair = pairs_[a] = {a, b, is_by_name};
    is_taken_[b] = true;
    for (size_t run = 0; run < a_.traces[a].size(); ++run)
      pair.other.push_back(laid_over(a_.traces[a][run].shape(), b_.traces[b][run], alignment->order));
    pair.error = error_between(a_.traces[a], pair.other);
  }

  void match_names() {
    std::unordered_map<std::string, size_t> in_b;
    for (size_t b = 0; b < b_.values.size(); ++b) in_b[b_.values[b].name] = b;
    for (size_t a = 0; a < a_.values.size(); ++a) {
      const auto output =
          std::ranges::find(rules_.outputs, a_.values[a].name, &std::pair<std::string, std::string>::first);
      if (output != rules_.outputs.end() && in_b.contains(output->second))
        add(a, in_b[output->second], output->first == output->second);
    }
    for (size_t b = 0; b < b_.values.size(); ++b) in_b.try_emplace(b_.values[b].unrounded_name, b);
    in_b.erase("");
    for (size_t a = 0; a < a_.values.size(); ++a) {
      for (const std::string& name : {a_.values[a].name, a_.values[a].unrounded_name}) {
        // Exporters number their values, so one name may mean two things.
        const auto found = in_b.find(name);
        if (found == in_b.end()) continue;
        const bool is_in_place = !rules_.has_places || a_.values[a].depth == b_.values[found->second].depth;
        const auto alignment =
            is_in_place ? std::nullopt : best_alignment(a_.traces[a], b_.traces[found->second], false);
        if (is_in_place || (alignment && alignment->error < 0.5)) add(a, found->second, true);
      }
    }
  }

  /// A place is a depth and a size. Of the values that share one, the closest are paired first.
  void match_places() {
    constexpr int64_t kFarthest = 16;
    std::map<std::pair<int64_t, int64_t>, std::array<std::vector<size_t>, 2>> places;
    for (const TracedValues* side : {&a_, &b_}) {
      for (size_t i = 0; i < side->values.size(); ++i) {
        const bool is_free = side == &a_ ? !pairs_.contains(i) : !is_taken_[i];
        if (is_free && !side->values[i].is_rearranged)
          places[{side->values[i].depth, side->traces[i].front().size()}][side == &a_ ? 0 : 1].push_back(i);
      }
    }
    for (const auto& [place, sides] : places) {
      const auto& [left, right] = sides;
      std::vector<std::tuple<double, size_t, size_t>> candidates;
      for (int64_t i = 0; i < std::ssize(left); ++i) {
        const int64_t middle = i * std::ssize(right) / std::ssize(left);
        for (int64_t k = std::max<int64_t>(middle - kFarthest, 0);
             k < std::min(middle + kFarthest, std::ssize(right)); ++k) {
          const std::optional<Alignment> alignment =
              best_alignment(a_.traces[left[i]], b_.traces[right[k]], true);
          const bool is_alike = a_.values[left[i]].type == b_.values[right[k]].type;
          if (alignment)
            candidates.emplace_back((std::min(alignment->error, 1.0) + 1e-5) * (is_alike ? 0.5 : 1), left[i],
                                    right[k]);
        }
      }
      std::ranges::sort(candidates);
      for (const auto& [cost, a, b] : candidates) add(a, b, false);
    }
  }

  /// A quantiser may have given each channel a factor. The error then jumps, unless those are divided out.
  void undo_balancing() {
    std::unordered_map<std::string, double> errors;
    for (auto& [index, pair] : pairs_) {
      const std::string& name = a_.values[index].name;
      double before = 0;
      for (const std::string& source : model_.stretch_before(name, known_).sources)
        before = std::max(before, errors[source]);
      const bool may_be_balanced = pair.error > 1.5 * before && !model_.is_output(name);
      const std::optional<ChannelFit> fit =
          may_be_balanced ? fit_channels(a_.traces[index], pair.other) : std::nullopt;
      if (fit && fit->error < std::min(pair.error / 2, rules_.tolerance + 3 * before) &&
          are_all_unlike(fit->factors))
        rescale(pair, *fit);
      errors[name] = pair.error;
    }
  }

  /// Two values that differ, though all that follows them agrees, are not the same thing: one has a factor or
  /// a term that the other model applies elsewhere.
  void settle_false_pairs() {
    std::unordered_map<std::string, double> errors_after;
    std::vector<size_t> false_pairs;
    for (auto entry = pairs_.rbegin(); entry != pairs_.rend(); ++entry) {
      ValuePair& pair = entry->second;
      const std::string& name = a_.values[pair.a].name;
      const double after =
          errors_after.contains(name) && !model_.is_output(name) ? errors_after[name] : HUGE_VAL;
      if (after <= rules_.tolerance && pair.error > 4 * std::max(after, rules_.tolerance / 16)) {
        const std::optional<ChannelFit> fit = fit_channels(a_.traces[pair.a], pair.other);
        if (fit && fit->error < std::min(pair.error / 2, rules_.tolerance)) {
          rescale(pair, *fit);
        } else if (!pair.is_by_name && pair.error > rules_.tolerance) {
          false_pairs.push_back(pair.a);
        }
      }
      const double error = std::ranges::count(false_pairs, pair.a) > 0 ? after : pair.error;
      for (const std::string& source : model_.stretch_before(name, known_).sources)
        errors_after[source] = std::max(errors_after[source], error);
    }
    for (const size_t index : false_pairs) pairs_.erase(index);
  }

  static void rescale(ValuePair& pair, const ChannelFit& fit) {
    fit.apply_to(pair.other);
    pair.error = fit.error;
    pair.is_rescaled = true;
  }

  const ComparedModel& model_;
  const TracedValues& a_;
  const TracedValues& b_;
  const MatchingRules& rules_;
  /// By their value in the first model.
  std::map<size_t, ValuePair> pairs_;
  std::vector<bool> is_taken_;
  std::unordered_set<std::string> known_;
};

}  // namespace

std::vector<ValuePair> match_values(const ComparedModel& model, const TracedValues& a, const TracedValues& b,
                                    const MatchingRules& rules) {
  return ValueMatcher(model, a, b, rules).match();
}

}  // namespace tercel
