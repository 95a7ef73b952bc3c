// State: inputs that take, in each step of a stream, what an output gave in the step before.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/value_info.h"

namespace tercel {

struct StatePair {
  std::string input;
  std::string output;
};

/// What the metadata says, in the order of the graph's inputs. An output need not exist.
std::vector<StatePair> declared_state(const ModelDef& model);
/// Adds the pair to the metadata, in place of any for the same input.
void declare_state(ModelDef& model, const StatePair& pair);
void forget_state(ModelDef& model, const std::string& input);

/// Hugging Face's `past_key_values.*` and `present.*`.
std::vector<StatePair> conventional_state(std::span<const ValueDecl> inputs,
                                          std::span<const ValueDecl> outputs);

/// True for their `past_key_values.*.encoder.*`, which a decoder computes in its first step alone.
bool is_cross_attention_cache(const StatePair& pair);

/// Takes the defaults of state inputs out of the initializers, and moves those inputs behind all others.
/// Returns the defaults, in the same order.
std::vector<NamedTensor> take_starting_values(Graph& graph, std::span<const StatePair> state);

/// Repeats each starting value along the axes on which it has the size 1 and its input is pinned to another.
void fit_starting_values(ModelDef& model);

/// `tensor` broadcast to a `shape` of the same rank.
Tensor repeated_to(const Tensor& tensor, const Shape& shape);

/// Zeros to start a state from, given what is known of its two ends. An open axis to which each step adds, as
/// to a cache of keys, starts empty, and any other has the size 1. Throws if the two cannot be a state.
Tensor zero_state(const StatePair& pair, const ValueInfo& input, const ValueInfo& output);
/// Throws unless the output is a tensor that the input may take.
void check_state_ends(const StatePair& pair, const ValueInfo& input, const ValueInfo& output);

}  // namespace tercel
