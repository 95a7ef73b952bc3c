#include "codegen/memory.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "base/arithmetic.h"
#include "codegen/c_text.h"
#include "codegen/packing.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

std::string_view raw_bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), tensor.byte_size()};
}

}  // namespace

void require_c_array(DataType type, int64_t count) {
  c_type(type);
  if (bytes_for(type, count) > INT32_MAX)
    fail(ErrorCode::Unsupported, "a tensor of 2 GiB or more cannot be compiled to C");
}

CPointer FirmwareMemory::add_constant(std::string role, const Tensor& values) {
  require_c_array(values.type(), values.size());
  const size_t hash = std::hash<std::string_view>()(raw_bytes_of(values));
  for (auto [entry, end] = constants_by_hash_.equal_range(hash); entry != end; ++entry) {
    const Tensor& stored = constants_[entry->second].values;
    if (stored.type() == values.type() && raw_bytes_of(stored) == raw_bytes_of(values)) {
      return {CPointer::Memory::Constant, entry->second, values.type()};
    }
  }
  constants_by_hash_.emplace(hash, std::ssize(constants_));
  constants_.push_back({std::move(role), values.clone()});
  return {CPointer::Memory::Constant, std::ssize(constants_) - 1, values.type()};
}

CPointer FirmwareMemory::add_buffer(DataType type, int64_t count) {
  require_c_array(type, count);
  buffers_.push_back({type, count});
  return {CPointer::Memory::Arena, std::ssize(buffers_) - 1, type};
}

void FirmwareMemory::allow_overwriting(CPointer result, CPointer spent) {
  buffers_[result.index].overwritable.push_back(spent);
}

bool FirmwareMemory::claim_output(CPointer values, int64_t count, int64_t output) {
  if (values.memory != CPointer::Memory::Arena) return false;
  Buffer& buffer = buffers_[values.index];
  if (buffer.place || buffer.count != count) return false;
  buffer.place = CPointer{CPointer::Memory::Output, output, buffer.type};
  return true;
}

void FirmwareMemory::settle(Firmware& firmware) {
  find_lifetimes(firmware);
  work_in_outputs();
  // The widest type goes first and the last array is rounded up, so that the size is the same under any ABI.
  std::set<std::pair<size_t, DataType>, std::greater<>> types;
  for (const Buffer& buffer : buffers_) {
    if (!buffer.place && buffer.first != kNoLayer) types.emplace(element_size(buffer.type), buffer.type);
  }
  for (const auto& [size, type] : types) lay_out_array(type, firmware);
  if (!types.empty()) {
    const int64_t bytes = arena_bytes(firmware);
    auto& [type, count] = firmware.arena.back();
    count += (round_up(bytes, bytes_for(types.begin()->second, 1)) - bytes) / bytes_for(type, 1);
  }
  resolve_pointers(firmware);
}

void FirmwareMemory::find_lifetimes(Firmware& firmware) {
  for (int64_t layer = 0; layer < std::ssize(firmware.layers); ++layer) {
    for (CCall& call : firmware.layers[layer].calls) {
      visit_pointers(call, [&](CPointer& pointer) {
        if (pointer.memory != CPointer::Memory::Arena) return;
        Buffer& buffer = buffers_[pointer.index];
        if (buffer.first == kNoLayer) buffer.first = layer;
        buffer.last = layer;
      });
    }
  }
}

bool FirmwareMemory::is_spent(CPointer pointer, const Buffer& result) const {
  const Buffer& buffer = buffers_[pointer.index];
  return !buffer.place && buffer.first < result.first && buffer.last == result.first;
}

/// The steps that lead in place to an output need no arena: they can all work in the caller's array.
void FirmwareMemory::work_in_outputs() {
  for (int64_t i = std::ssize(buffers_) - 1; i >= 0; --i) {
    const Buffer& result = buffers_[i];
    if (!result.place) continue;
    for (const CPointer pointer : result.overwritable) {
      if (!is_spent(pointer, result) || buffers_[pointer.index].count != result.count) continue;
      buffers_[pointer.index].place = result.place;
      break;
    }
  }
}

void FirmwareMemory::lay_out_array(DataType type, Firmware& firmware) {
  std::vector<ArenaBlock> blocks;
  std::unordered_map<int64_t, size_t> block_of;
  for (int64_t i = 0; i < std::ssize(buffers_); ++i) {
    const Buffer& buffer = buffers_[i];
    if (buffer.type != type || buffer.place || buffer.first == kNoLayer) continue;
    ArenaBlock block{std::max<int64_t>(buffer.count, 1), buffer.first, buffer.last};
    for (const CPointer pointer : buffer.overwritable) {
      if (is_spent(pointer, buffer)) block.hosts.push_back({block_of.at(pointer.index), pointer.offset});
    }
    block_of[i] = blocks.size();
    blocks.push_back(std::move(block));
  }
  const ArenaPacking packing = pack_arena(blocks, std::ssize(firmware.layers));
  for (const auto& [buffer, block] : block_of) {
    buffers_[buffer].place = CPointer{CPointer::Memory::Arena, 0, type, packing.offsets[block]};
  }
  for (size_t i = 0; i < firmware.layers.size(); ++i)
    firmware.layers[i].ram_bytes += bytes_for(type, packing.in_use[i]);
  firmware.arena.emplace_back(type, packing.size);
}

void FirmwareMemory::resolve_pointers(Firmware& firmware) {
  std::unordered_map<int64_t, int64_t> kept;
  for (CLayer& layer : firmware.layers) {
    const auto resolve = [&](CPointer& pointer) {
      if (pointer.memory == CPointer::Memory::Arena)
        pointer = *buffers_[pointer.index].place + pointer.offset;
      if (pointer.memory != CPointer::Memory::Constant) return;
      const auto [entry, is_new] = kept.try_emplace(pointer.index, std::ssize(firmware.constants));
      if (is_new) {
        const Tensor& values = firmware.constants.emplace_back(constants_[pointer.index]).values;
        layer.flash_bytes += bytes_for(values.type(), values.size());
      }
      pointer.index = entry->second;
    };
    for (CCall& call : layer.calls) visit_pointers(call, resolve);
  }
}

}  // namespace tercel
