// A model as a list of calls of C kernels, with its weights and its memory. The writers turn it into text.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/function_ref.h"
#include "tercel/tensor.h"

namespace tercel {

/// Where a tensor's elements start.
struct CPointer {
  enum class Memory { Null, Input, Output, Constant, Arena, State };

  Memory memory = Memory::Null;
  /// Which input, output, constant or state. Until the arena is laid out, which of its buffers.
  std::int64_t index = 0;
  DataType type = DataType::Float32;
  /// In elements.
  std::int64_t offset = 0;
  /// The kernel reads a constant where it lies, as kernels/flash.c shows. Otherwise it is staged.
  bool is_read_in_flash = false;

  CPointer operator+(std::int64_t elements) const {
    return {memory, index, type, offset + elements, is_read_in_flash};
  }
  CPointer read_in_flash() const { return {memory, index, type, offset, true}; }
  bool is_constant() const { return memory == Memory::Constant; }
};

/// A name that a kernel's file defines, such as that of an enumerator.
struct CName {
  std::string text;
  /// The kernel whose file defines it, unless that is the one being called.
  std::string kernel = {};
};

/// A member of a constant structure. A pointer must be null or point to a constant, which is read in flash.
using CField = std::pair<std::string, std::variant<std::int64_t, float, CName, CPointer>>;

/// A constant structure of a type that a kernel's file defines. The fields are in the type's order.
struct CStruct {
  std::string type;
  std::vector<CField> fields;
};

/// A structure is passed by address.
using CArgument = std::variant<std::int64_t, float, CName, CPointer, CStruct>;

struct CCall {
  /// The function `tercel_NAME`, which codegen/kernels/NAME.c defines.
  std::string kernel;
  std::vector<CArgument> arguments;
};

struct CConstant {
  /// Says what it is for: "weights". It need not be unique.
  std::string role;
  Tensor values;
};

/// A sum of more terms makes the model's kernels add in double. That is slow on a microcontroller, but few
/// have the memory for so many terms. Up to here, random terms lose a few parts in a million.
inline constexpr std::int64_t kMostFloatTerms = 65'536;

/// What a kernel that works by rows reads and writes. Lines are in bytes.
struct CRows {
  /// Row `r` of the result reads `reach` rows from `r * stride - pad` on.
  struct Input {
    CPointer start;
    std::int64_t height = 1;
    std::int64_t line = 0;
    std::int64_t stride = 1;
    std::int64_t pad = 0;
    std::int64_t reach = 1;
  };

  std::vector<Input> inputs;
  CPointer output;
  std::int64_t height = 1;
  /// 0 if the rows only add to a result that comes with the last.
  std::int64_t line = 0;
  /// It holds nothing from one call to the next.
  CPointer scratch;
  /// The pixels of a row, if the kernel takes them four at a time.
  std::int64_t tiled_pixels = 0;
  /// The kernel reads each input before it writes a result as far along.
  bool may_trail = false;
};

/// See kernels/pace.c.
struct CPace {
  std::int64_t lag = 0;
  std::int64_t period = 1;
  std::int64_t band = 1;
  std::int64_t height = 1;
  std::int64_t x_rows = 1;
  std::int64_t z_rows = 1;
  std::int64_t y_rows = 1;

  std::int64_t rows_before(std::int64_t tick) const;
  CStruct argument() const;
};

/// All rows in one tick.
CPace whole_pace(const CRows& rows);

/// A layer's place in a group that rolls: see rolling.h.
struct CRolling {
  std::size_t first_layer = 0;
  std::int64_t ticks = 1;
  CPace pace;
};

struct CLayer {
  /// As the model has them, so not safe to write into C.
  std::string name;
  std::string type;
  Shape output_shape;
  std::vector<CCall> calls;
  std::int64_t multiply_adds = 0;
  bool has_long_sums = false;
  /// It may write memory that held another type, so a compiler must not move earlier accesses past it.
  bool needs_barrier = false;
  /// The constants that this layer is the first to use, and the arena that is in use while it runs.
  std::int64_t flash_bytes = 0;
  std::int64_t ram_bytes = 0;
  /// The value in the graph whose shape is `output_shape`.
  std::string value;
  /// Set if the layer can roll. Its call then ends with a pace and a tick.
  std::optional<CRows> rows;
  std::optional<CRolling> rolling;
};

struct CPort {
  std::string name;
  DataType type = DataType::Float32;
  Shape shape;
  /// Above 0 if it is quantised: a real number is (stored - zero_point) * scale.
  float scale = 0;
  std::int32_t zero_point = 0;
};

struct CState {
  std::string name;
  DataType type = DataType::Float32;
  std::int64_t count = 0;
};

/// The memory for intermediate results, which all element types share.
struct CArena {
  std::int64_t bytes = 0;
  std::set<DataType> types;
};

struct Firmware {
  std::vector<CPort> inputs;
  std::vector<CPort> outputs;
  std::vector<std::string> labels;
  /// For one score that tells two classes apart: the second is meant from here up.
  std::optional<double> threshold;
  std::vector<CConstant> constants;
  /// A node that only sees its input in another shape is not among them.
  std::vector<CLayer> layers;
  CArena arena;
  std::vector<CState> state;
  /// Gives the state its starting values.
  CLayer start;
  /// For a self-test, the values in the graph that the layers show, by the number that they give.
  std::optional<std::vector<std::string>> probes;
  std::vector<std::string> warnings;
};

/// With state, each member of the arena's structure is padded to a multiple of this, so all compilers agree.
inline constexpr std::int64_t kStateAlignment = 8;
/// The size of that structure.
std::int64_t whole_arena_bytes(const Firmware& firmware);

/// The one that is called, and those that its settings name.
std::vector<std::string> kernels_of(const CCall& call);

/// What an argument takes of the stack on a processor with separate flash: see kernels/flash.c.
std::int64_t staged_bytes(const CArgument& argument, const Firmware& firmware);

/// Calls `visit` for each pointer among the arguments, and in their structures.
void visit_pointers(CCall& call, FunctionRef<void(CPointer&)> visit);

}  // namespace tercel
