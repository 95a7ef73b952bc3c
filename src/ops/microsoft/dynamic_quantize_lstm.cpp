// ONNX Runtime's LSTM with 8-bit weights. It quantises the whole input once, and the state at each step.
//
// An unusual one is written as a Scan of standard nodes. In the texts below, a name that ends in {0} belongs
// to one direction.

#include <cmath>

#include "ops/microsoft/quantized_lstm.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class QuantizedLstmWriter {
 public:
  QuantizedLstmWriter(const NodeContext& node, QuantizedLstmOptions options)
      : node_(node), options_(std::move(options)), has_lengths_(node.has_input(RecurrentInput::Lengths)) {}

  std::string text() const {
    std::string body = shared_nodes();
    for (int64_t pass = 0; pass < options_.passes(); ++pass) body += parameters(pass) + sweep(pass);
    const auto joined = [&](std::string_view name, int64_t axis) {
      return fmt::format("{0} = Concat <axis = {1}> ({0}0{2})\n", name, axis,
                         options_.passes() == 2 ? fmt::format(", {}1", name) : "");
    };
    return fmt::format(R"(dynamic_quantize_lstm
        (X, W, R, B, Lengths, FirstH, FirstC, P, WScale, WZero, RScale, RZero) => (Y, LastH, LastC) {{
      {} {} {} {}
    }})",
                       body, joined("Y", 1), joined("LastH", 0), joined("LastC", 0));
  }

 private:
  std::string shared_nodes() const {
    // Steps past the longest sequence do not count towards the input's range.
    constexpr std::string_view kWithLengths = R"(Counts = Cast <to = 7> (Lengths)
      Sizes = Shape(X)
      Start = Constant <value_int = 0> ()
      Stride = Constant <value_int = 1> ()
      Steps = Gather(Sizes, Start)
      Times = Range(Start, Steps, Stride)
      LastAxes = Constant <value_ints = [1, 2]> ()
      Time = Unsqueeze(Times, LastAxes)
      Ends = Unsqueeze(Counts, Axis1)
      Active = Less(Time, Ends)
      HasSteps = Less(Start, Ends)
      Longest = ReduceMax(Counts)
      IsRead = Less(Time, Longest)
      Input = Where(IsRead, X, Zero))";
    return fmt::format(R"(Zero = Constant <value_float = 0.0> ()
      Axis0 = Constant <value_ints = [0]> ()
      Axis1 = Constant <value_ints = [1]> ()
      Batch = Shape <start = 1, end = 2> (X)
      Width = Constant <value_ints = [{}]> ()
      StateShape = Concat <axis = 0> (Batch, Width)
      Zeros = ConstantOfShape(StateShape)
      {}
      Stored, InputScale, InputZero = DynamicQuantizeLinear(Input)
      )",
                       options_.hidden, has_lengths_ ? kWithLengths : "Input = Identity(X)");
  }

  /// Takes one direction's part of each input, and projects the input.
  std::string parameters(int64_t pass) const {
    std::string text = fmt::format("Pass{0} = Constant <value_int = {0}> ()\n", pass);
    const auto take = [&](std::string_view name) {
      text += fmt::format("{1}{0} = Gather({1}, Pass{0})\n", pass, name);
    };
    for (const std::string_view name : {"W", "R", "WScale", "WZero", "RScale", "RZero"}) take(name);
    for (const auto& [input, name] : {std::pair{RecurrentInput::InitialHidden, "FirstH"},
                                      std::pair{RecurrentInput::InitialCell, "FirstC"}}) {
      if (node_.has_input(input)) {
        take(name);
      } else {
        text += fmt::format("{}{} = Identity(Zeros)\n", name, pass);
      }
    }
    if (node_.has_input(RecurrentInput::Peepholes)) {
      take("P");
      text += fmt::format("PeepI{0}, PeepO{0}, PeepF{0} = Split <num_outputs = 3> (P{0})\n", pass);
    }
    text += fmt::format(R"(Sums{0} = MatMulInteger(Stored, W{0}, InputZero, WZero{0})
      Scale{0} = Mul(InputScale, WScale{0})
      Real{0} = Cast <to = 1> (Sums{0})
      Product{0} = Mul(Real{0}, Scale{0})
      )",
                        pass);
    if (!node_.has_input(RecurrentInput::Bias))
      return text + fmt::format("Projected{0} = Identity(Product{0})\n", pass);
    take("B");
    return text + fmt::format(R"(OfInput{0}, OfState{0} = Split <num_outputs = 2> (B{0})
      Bias{0} = Add(OfInput{0}, OfState{0})
      Projected{0} = Add(Product{0}, Bias{0})
      )",
                              pass);
  }

  /// Defines Y, LastH and LastC of one direction, each with an axis for the directions.
  std::string sweep(int64_t pass) const {
    const bool is_reversed = pass == 1 || options_.direction == RecurrentDirection::Reverse;
    const std::string results = fmt::format(R"(Y{0} = Unsqueeze(Rows{0}, Axis1)
      LastH{0} = Unsqueeze(FinalH{0}, Axis0)
      LastC{0} = Unsqueeze(FinalC{0}, Axis0)
      )",
                                            pass);
    if (!has_lengths_) {
      return fmt::format(R"(FinalH{0}, FinalC{0}, Rows{0} = Scan <num_scan_inputs = 1,
          scan_input_directions = [{1:d}], scan_output_directions = [{1:d}],
          body = step (H, C, FromInput) => (NewH, NewC, Row) {{
            {2}
            Row = Identity(NewH)
          }}> (FirstH{0}, FirstC{0}, Projected{0})
        {3})",
                         pass, is_reversed, cell(pass), results);
    }
    const auto in_order = [&](std::string_view name) {
      return fmt::format(fmt::runtime(is_reversed ? "ReverseSequence({}{}, Counts)" : "Identity({}{})"), name,
                         pass);
    };
    // A sequence that has ended still counts towards the state's range: as zeros if Y is an output, and
    // otherwise with its last state.
    return fmt::format(R"(Ordered{0} = {1}
      Unused{0}, FinalH{0}, KeptC{0}, Scanned{0} = Scan <num_scan_inputs = 2,
        body = step (H, Kept, C, FromInput, IsActive) => (NextH, NextKept, NextC, Row) {{
          {2}
          NextKept = Where(IsActive, NewH, Kept)
          NextC = Where(IsActive, NewC, C)
          Row = Where(IsActive, NewH, Zero)
          NextH = Identity({3})
        }}> (FirstH{0}, Zeros, FirstC{0}, Ordered{0}, Active)
      FinalC{0} = Where(HasSteps, KeptC{0}, Zero)
      Rows{0} = {4}
      {5})",
                       pass, in_order("Projected"), cell(pass), node_.has_output(0) ? "Row" : "NextKept",
                       in_order("Scanned"), results);
  }

  /// Defines NewH and NewC from H, C and FromInput.
  std::string cell(int64_t pass) const {
    const GateFunction* functions = &options_.functions[3 * pass];
    const auto gate = [&](std::string_view name, std::string_view peeped) {
      if (!node_.has_input(RecurrentInput::Peepholes))
        return clipped_activation(functions[0], fmt::format("Sum{}", name), name);
      return fmt::format("Seen{1} = Mul({2}, Peep{1}{0})\nTotal{1} = Add(Sum{1}, Seen{1})\n", pass, name,
                         peeped) +
             clipped_activation(functions[0], fmt::format("Total{}", name), name);
    };
    return fmt::format(
        R"(StoredH, HScale, HZero = DynamicQuantizeLinear(H)
      StateSums = MatMulInteger(StoredH, R{0}, HZero, RZero{0})
      StateScale = Mul(HScale, RScale{0})
      StateReal = Cast <to = 1> (StateSums)
      FromState = Mul(StateReal, StateScale)
      Gates = Add(FromState, FromInput)
      SumI, SumO, SumF, SumG = Split <axis = 1, num_outputs = 4> (Gates)
      {1} {2} {3}
      Remembered = Mul(F, C)
      Learnt = Mul(I, G)
      NewC = Add(Remembered, Learnt)
      {4} {5}
      NewH = Mul(O, Shown))",
        pass, gate("I", "C"),
        options_.coupled ? "One = Constant <value_float = 1.0> ()\nF = Sub(One, I)\n" : gate("F", "C"),
        clipped_activation(functions[1], "SumG", "G"), gate("O", "NewC"),
        activation(functions[2], "NewC", "Shown"));
  }

  static std::string number(std::string_view name, std::string_view suffix, double value) {
    return fmt::format("{}{} = Constant <value_float: float = {}> ()\n", name, suffix,
                       static_cast<float>(value));
  }

  static std::string clipped_activation(const GateFunction& function, std::string_view x,
                                        std::string_view y) {
    if (std::isinf(function.clip)) return activation(function, x, y);
    return number(y, "Low", -function.clip) + number(y, "High", function.clip) +
           fmt::format("{0}Clipped = Clip({1}, {0}Low, {0}High)\n", y, x) +
           activation(function, fmt::format("{}Clipped", y), y);
  }

  static std::string activation(const GateFunction& function, std::string_view x, std::string_view y) {
    const std::string_view name = function.name;
    if (name == "Affine" || name == "ScaledTanh") {
      return number(y, "Alpha", function.alpha) + number(y, "Beta", function.beta) +
             (name == "Affine"
                  ? fmt::format("{0}Scaled = Mul({1}, {0}Alpha)\n{0} = Add({0}Scaled, {0}Beta)\n", y, x)
                  : fmt::format("{0}Scaled = Mul({1}, {0}Beta)\n{0}Bent = Tanh({0}Scaled)\n"
                                "{0} = Mul({0}Bent, {0}Alpha)\n",
                                y, x));
    }
    const auto alpha = static_cast<float>(function.alpha);
    std::string attributes;
    if (name == "HardSigmoid") {
      attributes =
          fmt::format("<alpha: float = {}, beta: float = {}>", alpha, static_cast<float>(function.beta));
    } else if (name == "LeakyRelu" || name == "ThresholdedRelu" || name == "Elu") {
      attributes = fmt::format("<alpha: float = {}>", alpha);
    }
    return fmt::format("{} = {} {} ({})\n", y, name, attributes, x);
  }

  const NodeContext& node_;
  QuantizedLstmOptions options_;
  bool has_lengths_;
};

std::string decompose_dynamic_quantize_lstm(const NodeContext& node) {
  QuantizedLstmOptions options(node);
  return QuantizedLstm::suits(options, node) ? "" : QuantizedLstmWriter(node, std::move(options)).text();
}

}  // namespace

void register_dynamic_quantize_lstm(OpRegistry& registry) {
  const Schema schema{.inputs = {3, 12}, .outputs = {0, 3}, .domain = kMicrosoftDomain};
  registry.add<QuantizedLstm>("DynamicQuantizeLSTM", schema);
  registry.add_decomposition("DynamicQuantizeLSTM", schema, decompose_dynamic_quantize_lstm);
}

}  // namespace tercel
