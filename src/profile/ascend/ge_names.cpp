#include "profile/ascend/ge_names.h"

#include <fmt/format.h>

#include <string_view>

namespace tercel {
namespace {

// Each list names consecutive values. No data type has the number 5.
constexpr std::string_view kGeDataTypes =
    "FLOAT FLOAT16 INT8 INT32 UINT8 5 INT16 UINT16 UINT32 INT64 UINT64 DOUBLE BOOL STRING DUAL_SUB_INT8 "
    "DUAL_SUB_UINT8 COMPLEX64 COMPLEX128 QINT8 QINT16 QINT32 QUINT8 QUINT16 RESOURCE STRING_REF DUAL "
    "VARIANT BF16 UNDEFINED INT4 UINT1 INT2 UINT2 COMPLEX32 HIFLOAT8 FLOAT8_E5M2 FLOAT8_E4M3FN "
    "FLOAT8_E8M0 FLOAT6_E3M2 FLOAT6_E2M3 FLOAT4_E2M1 FLOAT4_E1M2 HIFLOAT4 HIFLOAT4_SCALE";
constexpr std::string_view kGeDataTypesFrom229 =
    "NUMBER_TYPE_BEGIN_ BOOL_ INT_ INT8_ INT16_ INT32_ INT64_ UINT_ UINT8_ UINT16_ UINT32_ UINT64_ FLOAT_ "
    "FLOAT16_ FLOAT32_ FLOAT64_ COMPLEX_ NUMBER_TYPE_END_";
constexpr std::string_view kGeFormats =
    "NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1C0HWPAD NHWC1C0 FSR_NCHW FRACTAL_DECONV C1HWNC0 "
    "FRACTAL_DECONV_TRANSPOSE FRACTAL_DECONV_SP_STRIDE_TRANS NC1HWC0_C04 FRACTAL_Z_C04 CHWN "
    "FRACTAL_DECONV_SP_STRIDE8_TRANS HWCN NC1KHKWHWC0 BN_WEIGHT FILTER_HWCK HASHTABLE_LOOKUP_LOOKUPS "
    "HASHTABLE_LOOKUP_KEYS HASHTABLE_LOOKUP_VALUE HASHTABLE_LOOKUP_OUTPUT HASHTABLE_LOOKUP_HITS C1HWNCoC0 "
    "MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN NDC1HWC0 FRACTAL_Z_3D CN NC DHWNC FRACTAL_Z_3D_TRANSPOSE "
    "FRACTAL_ZN_LSTM FRACTAL_Z_G RESERVED ALL NULL ND_RNN_BIAS FRACTAL_ZN_RNN NYUV NYUV_A NCL "
    "FRACTAL_Z_WINO C1HWC0 FRACTAL_NZ_C0_16 FRACTAL_NZ_C0_32 FRACTAL_NZ_C0_2 FRACTAL_NZ_C0_4 "
    "FRACTAL_NZ_C0_8 END";
constexpr std::string_view kGeFormatsFrom200 =
    "UNKNOWN_ DEFAULT_ NC1KHKWHWC0_ ND_ NCHW_ NHWC_ HWCN_ NC1HWC0_ FRAC_Z_ C1HWNCOC0_ FRAC_NZ_ "
    "NC1HWC0_C04_ FRACTAL_Z_C04_ NDHWC_ FRACTAL_ZN_LSTM_ FRACTAL_ZN_RNN_ ND_RNN_BIAS_ NDC1HWC0_ NCDHW_ "
    "FRACTAL_Z_3D_ DHWNC_ DHWCN_";

constexpr std::int32_t kGeUndefined = -1;

std::string ge_name_in(std::string_view names, std::int32_t value, std::int32_t first = 0) {
  for (std::int32_t current = first; current < value; ++current) {
    const std::size_t space = names.find(' ');
    if (space == std::string_view::npos) return fmt::to_string(value);
    names.remove_prefix(space + 1);
  }
  return value < first ? fmt::to_string(value) : std::string(names.substr(0, names.find(' ')));
}

std::string ge_primary_format_name(std::int32_t format) {
  if (format == 255) return "MAX";
  return format < 200 ? ge_name_in(kGeFormats, format) : ge_name_in(kGeFormatsFrom200, format, 200);
}

}  // namespace

GeFormat unpack_ge_format(std::int32_t packed) {
  if (packed == kGeUndefined) return {.name = "UNDEFINED"};
  const auto bits = static_cast<std::uint32_t>(packed);
  // Whoever sets the reserved bits may have given the others a new meaning too.
  if (bits >> 28 != 0) return {.name = fmt::to_string(bits)};
  GeFormat format = {.name = ge_primary_format_name(packed & 0xFF), .sub_format = (bits >> 8) & 0xFFFF};
  if (const std::uint32_t code = bits >> 24; code != 0) format.c0 = 1U << (code - 1);
  return format;
}

std::string ge_format_text(std::int32_t packed) {
  const GeFormat format = unpack_ge_format(packed);
  return format.sub_format == 0 ? format.name : fmt::format("{}:{}", format.name, format.sub_format);
}

std::string ge_data_type_name(std::int32_t type) {
  if (type == kGeUndefined) return "UNDEFINED";
  return type < 229 ? ge_name_in(kGeDataTypes, type) : ge_name_in(kGeDataTypesFrom229, type, 229);
}

std::string ge_address_type_name(std::int32_t type) {
  return ge_name_in("TRADITIONAL NO_TILING RAW MODEL_IO WEIGHT INTERMEDIATE", type);
}

std::string dbg_task_type_name(std::int32_t type) {
  return ge_name_in("AI_CORE AI_CPU DEBUG SDMA FFTS_PLUS DSA", type);
}

std::string dbg_workspace_kind_name(std::int32_t kind) { return ge_name_in("LOG", kind); }

std::string dbg_buffer_kind_name(std::int32_t kind) { return ge_name_in("L1", kind); }

}  // namespace tercel
