// TensorProto and SparseTensorProto, inside a model or as a file of their own.
#pragma once

#include "formats/onnx/wire_reader.h"
#include "formats/onnx/wire_writer.h"

namespace tercel {

/// Elements stay in the reader's bytes where they can. External data is noted, not read.
NamedTensor read_tensor_proto(WireReader reader);
SparseTensor read_sparse_tensor_proto(WireReader reader);

void write_tensor_proto(WireWriter& writer, const NamedTensor& tensor);
void write_sparse_tensor_proto(WireWriter& writer, const SparseTensor& tensor);

/// The content of a .pb file, as in ONNX's test data.
NamedTensor decode_tensor(const SharedBytes& file);

}  // namespace tercel
