#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <array>
#include <cstring>

#include "base/error.h"
#include "tensor/access.h"
#include "tensor/data_type.h"
#include "tensor/spare_bits.h"

namespace tercel {
namespace {

/// Up to this many bytes, copying a result is quicker than giving its memory an owner in Python.
constexpr std::size_t kLargestCopiedResult = 1024;

struct DtypeName {
  DataType type;
  std::string_view name;
};

constexpr std::string_view kMlDtypesPrefix = "ml_dtypes.";

/// The types that NumPy lacks.
constexpr std::array<DtypeName, 13> kMlDtypes{{
    {DataType::BFloat16, "bfloat16"},
    {DataType::Float8E4M3FN, "float8_e4m3fn"},
    {DataType::Float8E4M3FNUZ, "float8_e4m3fnuz"},
    {DataType::Float8E5M2, "float8_e5m2"},
    {DataType::Float8E5M2FNUZ, "float8_e5m2fnuz"},
    {DataType::Float8E8M0, "float8_e8m0fnu"},
    {DataType::Float6E2M3, "float6_e2m3fn"},
    {DataType::Float6E3M2, "float6_e3m2fn"},
    {DataType::Float4E2M1, "float4_e2m1fn"},
    {DataType::UInt4, "uint4"},
    {DataType::Int4, "int4"},
    {DataType::UInt2, "uint2"},
    {DataType::Int2, "int2"},
}};

PyArrayObject* as_ndarray(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

DataType type_of_numpy_number(int number) {
  using enum DataType;
  switch (number) {
    case NPY_FLOAT: return Float32;
    case NPY_DOUBLE: return Float64;
    case NPY_HALF: return Float16;
    case NPY_BOOL: return Bool;
    case NPY_BYTE: return Int8;
    case NPY_UBYTE: return UInt8;
    case NPY_SHORT: return Int16;
    case NPY_USHORT: return UInt16;
    case NPY_INT: return Int32;
    case NPY_UINT: return UInt32;
    case NPY_LONG: return data_type_of<long>;
    case NPY_ULONG: return data_type_of<unsigned long>;
    case NPY_LONGLONG: return Int64;
    case NPY_ULONGLONG: return UInt64;
    case NPY_CFLOAT: return Complex64;
    case NPY_CDOUBLE: return Complex128;
    case NPY_OBJECT:
    case NPY_STRING:
    case NPY_UNICODE:
    case NPY_VSTRING: return String;
    default: return Undefined;
  }
}

DataType type_of_array(nb::handle array) {
  const PyArray_Descr* dtype = PyArray_DESCR(as_ndarray(array));
  if (const DataType type = type_of_numpy_number(dtype->type_num); type != DataType::Undefined) return type;
  if (const std::string_view name = dtype->typeobj->tp_name; name.starts_with(kMlDtypesPrefix)) {
    for (const DtypeName& known : kMlDtypes) {
      if (name.substr(kMlDtypesPrefix.size()) == known.name) return known.type;
    }
  }
  fail(ErrorCode::InvalidArgument, "ONNX has no type for an array of {}; convert it with astype()",
       nb::str(nb::handle(array.attr("dtype"))).c_str());
}

PyObject* look_up_dtype(DataType type) {
  // NumPy numbers `object` before its own kinds of string, so that is what strings get.
  for (int number = 0; number < NPY_NTYPES_LEGACY; ++number) {
    if (type_of_numpy_number(number) == type)
      return reinterpret_cast<PyObject*>(PyArray_DescrFromType(number));
  }
  for (const DtypeName& known : kMlDtypes) {
    if (known.type != type) continue;
    const nb::object scalar_type = nb::module_::import_("ml_dtypes").attr(python_text(known.name));
    return nb::module_::import_("numpy").attr("dtype")(scalar_type).release().ptr();
  }
  fail(ErrorCode::Internal, "no NumPy dtype is known for {}", type);
}

/// NumPy's constructors take over a reference to the dtype.
PyArray_Descr* new_dtype_reference(DataType type) {
  return reinterpret_cast<PyArray_Descr*>(dtype_for(type).inc_ref().ptr());
}

Tensor copy_python_strings(PyArrayObject* array, Shape shape) {
  Tensor tensor = TensorAccess::allocate(DataType::String, std::move(shape));
  PyObject* const* item = static_cast<PyObject**>(PyArray_DATA(array));
  for (std::string& text : tensor.mutable_values<std::string>()) {
    const nb::handle object = *item != nullptr ? *item : Py_None;
    if (!PyUnicode_Check(object.ptr()) && !PyBytes_Check(object.ptr())) {
      fail(ErrorCode::InvalidArgument, "an array of objects must hold str or bytes, but this one holds {}",
           python_type_name(object));
    }
    text = utf8_of(object, "an element");
    ++item;
  }
  return tensor;
}

/// NumPy allocates if `data` is null.
nb::object array_over(DataType type, const Shape& shape, void* data) {
  if (shape.size() > NPY_MAXDIMS) {
    fail(ErrorCode::Unsupported, "a result has {} axes, but NumPy allows {}", shape.size(), NPY_MAXDIMS);
  }
  std::array<npy_intp, NPY_MAXDIMS> sizes;
  std::copy(shape.begin(), shape.end(), sizes.begin());
  return owned(PyArray_NewFromDescr(&PyArray_Type, new_dtype_reference(type), static_cast<int>(shape.size()),
                                    sizes.data(), nullptr, data, data != nullptr ? NPY_ARRAY_CARRAY : 0,
                                    nullptr));
}

nb::object copy_to_array(const Tensor& tensor) {
  nb::object array = new_array(tensor.type(), tensor.shape());
  void* data = array_memory(array);
  if (tensor.type() == DataType::String) {
    auto* item = static_cast<PyObject**>(data);
    for (const std::string& text : tensor.values<std::string>()) *item++ = python_text(text).release().ptr();
  } else if (tensor.size() > 0) {
    std::memcpy(data, tensor.data(), tensor.byte_size());
  }
  return array;
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

bool is_numpy_array(nb::handle object) { return PyArray_Check(object.ptr()); }

nb::handle dtype_for(DataType type) {
  // Kept until the process ends. The GIL guards it.
  static std::array<PyObject*, 64> dtypes{};
  PyObject*& dtype = dtypes.at(static_cast<std::size_t>(type));
  if (dtype == nullptr) dtype = look_up_dtype(type);
  return dtype;
}

Tensor tensor_over_array(nb::object& array) {
  const DataType type = type_of_array(array);
  if (type == DataType::String || !PyArray_ISCARRAY_RO(as_ndarray(array))) {
    array = owned(PyArray_FromArray(as_ndarray(array), new_dtype_reference(type),
                                    NPY_ARRAY_CARRAY_RO | NPY_ARRAY_FORCECAST));
  }
  PyArrayObject* dense = as_ndarray(array);
  Shape shape(PyArray_DIMS(dense), PyArray_DIMS(dense) + PyArray_NDIM(dense));
  if (type == DataType::String) return copy_python_strings(dense, std::move(shape));

  const std::span memory(static_cast<const std::byte*>(PyArray_DATA(dense)), PyArray_NBYTES(dense));
  Tensor tensor = Tensor::borrow(memory, std::move(shape), type);
  return without_spare_bits(std::move(tensor));
}

nb::object new_array(DataType type, const Shape& shape) { return array_over(type, shape, nullptr); }

void* array_memory(nb::handle array) { return PyArray_DATA(as_ndarray(array)); }

nb::object array_from_result(const Tensor& tensor) {
  if (tensor.byte_size() <= kLargestCopiedResult || tensor.type() == DataType::String ||
      !TensorAccess::is_sole_owner(tensor)) {
    return copy_to_array(tensor);
  }
  auto* kept = new Tensor(tensor);
  nb::capsule owner(kept, [](void* pointer) noexcept { delete static_cast<Tensor*>(pointer); });
  nb::object array = array_over(kept->type(), kept->shape(), kept->mutable_data());
  if (PyArray_SetBaseObject(as_ndarray(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace tercel
