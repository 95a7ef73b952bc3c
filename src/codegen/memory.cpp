#include "codegen/memory.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "base/arithmetic.h"
#include "codegen/c_text.h"
#include "codegen/packing.h"
#include "tensor/data_type.h"

namespace tercel {
void require_c_array(DataType type, int64_t count) {
  c_type(type);
  if (bytes_for(type, count) > INT32_MAX)
    fail(ErrorCode::Unsupported, "a tensor of 2 GiB or more cannot be compiled to C");
}

CPointer FirmwareMemory::add_constant(std::string role, const Tensor& values) {
  require_c_array(values.type(), values.size());
  const size_t hash = std::hash<std::string_view>()(raw_bytes(values));
  for (auto [entry, end] = constants_by_hash_.equal_range(hash); entry != end; ++entry) {
    const Tensor& stored = constants_[entry->second].values;
    if (stored.type() == values.type() && raw_bytes(stored) == raw_bytes(values)) {
      return {CPointer::Memory::Constant, entry->second, values.type()};
    }
  }
  constants_by_hash_.emplace(hash, std::ssize(constants_));
  constants_.push_back({std::move(role), values.clone()});
  return {CPointer::Memory::Constant, std::ssize(constants_) - 1, values.type()};
}

CPointer FirmwareMemory::add_buffer(DataType type, int64_t count) {
  require_c_array(type, count);
  types_.push_back(type);
  return {CPointer::Memory::Arena, buffers_.add_slot(bytes_for(type, count)), type};
}

int FirmwareMemory::add_view(CPointer start, int64_t count) {
  const auto view = static_cast<int>(add_buffer(start.type, count).index);
  buffers_.add_view(view, static_cast<int>(start.index), bytes_for(start.type, start.offset));
  return view;
}

void FirmwareMemory::allow_overwriting(CPointer result, std::span<const Read> reads) {
  if (result.memory != CPointer::Memory::Arena) return;
  std::vector<int>& inputs = inputs_.emplace_back();
  ptrdiff_t offered = 0;
  for (const Read& read : reads) {
    if (read.start.memory != CPointer::Memory::Arena) continue;
    // Within one kernel, C lets memory have only one type, unless it is bytes.
    const bool are_bytes = element_size(read.start.type) == 1 && element_size(result.type) == 1;
    const bool is_offered = read.may_be_overwritten && (read.start.type == result.type || are_bytes);
    inputs.insert(is_offered ? inputs.begin() + offered++ : inputs.end(), add_view(read.start, read.count));
  }
  buffers_.allow_overwriting(static_cast<int>(result.index), inputs, offered);
}

void FirmwareMemory::share(std::span<const CPointer> buffers) {
  const auto largest = std::ranges::max_element(buffers, {}, [&](CPointer each) { return bytes_of(each); });
  for (const CPointer& buffer : buffers) {
    if (buffer.index != largest->index)
      buffers_.add_view(static_cast<int>(buffer.index), static_cast<int>(largest->index), 0);
  }
}

void FirmwareMemory::note_uses(CLayer& layer, int position) {
  for (CCall& call : layer.calls) {
    visit_pointers(call, [&](CPointer& pointer) {
      if (pointer.memory != CPointer::Memory::Arena) return;
      Buffers::Buffer& buffer = buffers_.of(static_cast<int>(pointer.index));
      if (buffer.first_step == Buffers::kNoStep) buffer.first_step = position;
      buffer.last_step = position;
    });
  }
}

bool FirmwareMemory::claim_output(CPointer values, int64_t count, int64_t output) {
  if (values.memory != CPointer::Memory::Arena) return false;
  const int slot = add_view(values, count);
  buffers_.claim_output(slot, output);
  return buffers_.of(slot).memory == Placement::Memory::Output && buffers_.of(slot).where == output;
}

void FirmwareMemory::settle(Firmware& firmware) {
  buffers_.work_in_outputs();
  lay_out_arena(firmware);
  resolve_pointers(firmware);
}

/// The packer counts in elements of the widest type, so that every buffer is aligned under any ABI.
void FirmwareMemory::lay_out_arena(Firmware& firmware) {
  std::vector<ArenaBlock> blocks = buffers_.arena_blocks();
  int64_t unit = 1;
  for (const ArenaBlock& block : blocks) {
    firmware.arena.types.insert(types_[block.slot]);
    unit = std::max(unit, bytes_for(types_[block.slot], 1));
  }
  for (ArenaBlock& block : blocks) {
    block.size = std::max<int64_t>(ceil_div(block.size, unit), 1);
    for (const ArenaBlock::InPlace& input : std::exchange(block.in_place, {})) {
      if (input.offset % unit == 0) block.in_place.push_back({input.block, input.offset / unit});
    }
  }
  const ArenaPacking packing = pack_arena(blocks, std::ssize(firmware.layers));
  for (size_t i = 0; i < blocks.size(); ++i) buffers_.of(blocks[i].slot).where = packing.offsets[i] * unit;
  for (size_t i = 0; i < firmware.layers.size(); ++i) {
    CLayer& layer = firmware.layers[i];
    layer.ram_bytes = packing.in_use[layer.rolling ? layer.rolling->first_layer : i] * unit;
  }
  firmware.arena.bytes = packing.size * unit;
  if (firmware.arena.types.size() > 1) separate_types(blocks, firmware);
}

/// Puts a barrier before each layer that may write where another type has been, in this run or the last.
void FirmwareMemory::separate_types(std::span<const ArenaBlock> blocks, Firmware& firmware) const {
  std::vector<std::set<DataType>> starting(firmware.layers.size());
  std::vector<std::set<DataType>> ending(firmware.layers.size());
  std::set<DataType> ended;
  for (const ArenaBlock& block : blocks) {
    // A compiler knows that bytes may be anything.
    if (element_size(types_[block.slot]) == 1) continue;
    starting[block.first].insert(types_[block.slot]);
    ending[block.last].insert(types_[block.slot]);
    ended.insert(types_[block.slot]);
  }
  for (size_t i = 0; i < firmware.layers.size(); ++i) {
    const auto follows_another = [&](DataType type) { return ended.size() > ended.count(type); };
    firmware.layers[i].needs_barrier = std::ranges::any_of(starting[i], follows_another);
    if (firmware.layers[i].needs_barrier) ended.clear();
    ended.merge(ending[i]);
  }
}

void FirmwareMemory::resolve_pointers(Firmware& firmware) {
  std::unordered_map<int64_t, int64_t> kept;
  const auto resolve_layer = [&](CLayer& layer) {
    const auto resolve = [&](CPointer& pointer) {
      if (pointer.memory == CPointer::Memory::Arena) {
        const Buffers::Buffer& buffer = buffers_.of(static_cast<int>(pointer.index));
        const CPointer start = buffer.memory == Placement::Memory::Output
                                   ? CPointer{CPointer::Memory::Output, buffer.where, pointer.type}
                                   : CPointer{CPointer::Memory::Arena, 0, pointer.type,
                                              buffer.where / bytes_for(pointer.type, 1)};
        pointer = start + pointer.offset;
        // Signed and unsigned bytes may share a buffer.
        if (pointer.memory == CPointer::Memory::Arena) firmware.arena.types.insert(pointer.type);
      }
      if (pointer.memory != CPointer::Memory::Constant) return;
      const auto [entry, is_new] = kept.try_emplace(pointer.index, std::ssize(firmware.constants));
      if (is_new) {
        const Tensor& values = firmware.constants.emplace_back(constants_[pointer.index]).values;
        layer.flash_bytes += bytes_for(values.type(), values.size());
      }
      pointer.index = entry->second;
    };
    for (CCall& call : layer.calls) visit_pointers(call, resolve);
  };
  resolve_layer(firmware.start);
  std::ranges::for_each(firmware.layers, resolve_layer);
}

}  // namespace tercel
