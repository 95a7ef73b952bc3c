/* Tercel's C interface, for C99 and for other languages' bindings. Its ABI only ever grows.
 *
 * Text is UTF-8 and ends at its first NUL. A call keeps none of the caller's pointers. Any number of threads
 * may use one session at once.
 *
 * `tercel_tensor`, `tercel_buffer` and `tercel_state` come in arrays, and never change. `tercel_options`
 * tells its own size. Only the library makes the other structs, which may gain members at their ends. */
#pragma once

/* NOLINTBEGIN(modernize-*, readability-identifier-naming) */

#include <stddef.h>
#include <stdint.h>

#include "tercel/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The library's version, such as "0.1.0". */
TERCEL_API const char* tercel_version(void);

/* ---- Errors ---- */

/* Later versions may add codes. All but `TERCEL_OK` are failures, and none spoils a session. */
typedef int32_t tercel_status;
enum {
  TERCEL_OK = 0,
  TERCEL_INVALID_ARGUMENT = 1, /* A wrong pointer, name, type, shape or value from the caller. */
  TERCEL_INVALID_MODEL = 2,    /* A file or graph that breaks the rules of its format. */
  TERCEL_UNSUPPORTED = 3,      /* Valid, but not something that Tercel, or this interface, can do. */
  TERCEL_IO_ERROR = 4,         /* A file that cannot be read. */
  TERCEL_INTERNAL_ERROR = 5,   /* A fault in Tercel. */
  TERCEL_CANCELLED = 6,        /* A run that was told to stop, or that reached its time limit. */
  TERCEL_LIMIT_EXCEEDED = 7,   /* More memory than the budget allows. */
  TERCEL_OUT_OF_MEMORY = 100,
  TERCEL_BUFFER_TOO_SMALL = 101
};

/* The message of this thread's last failure, or "". It is valid until this thread's next failure. */
TERCEL_API const char* tercel_last_error(void);

/* ---- Tensors ---- */

/* ONNX's element types, with ONNX's numbers. Those without a name here, such as float8, work by number. */
typedef int32_t tercel_type;
enum {
  TERCEL_UNDEFINED = 0,
  TERCEL_FLOAT32 = 1,
  TERCEL_UINT8 = 2,
  TERCEL_INT8 = 3,
  TERCEL_UINT16 = 4,
  TERCEL_INT16 = 5,
  TERCEL_INT32 = 6,
  TERCEL_INT64 = 7,
  TERCEL_STRING = 8, /* Each element is a `const char*`. */
  TERCEL_BOOL = 9,   /* Each element is a byte, and any but 0 is true. */
  TERCEL_FLOAT16 = 10,
  TERCEL_FLOAT64 = 11,
  TERCEL_UINT32 = 12,
  TERCEL_UINT64 = 13,
  TERCEL_BFLOAT16 = 16
};

/* Bytes per element, or 0 if `type` is none. An element of under 8 bits takes the low bits of a byte. */
TERCEL_API size_t tercel_type_size(tercel_type type);

/* A view of a dense, row-major array. */
typedef struct tercel_tensor {
  /* For an input, NULL means the model's input at the same position. */
  const char* name;
  tercel_type type;
  int32_t rank;
  const int64_t* shape;
  const void* data;
  /* Exactly what the type and the shape take. */
  size_t bytes;
} tercel_tensor;

/* ---- Sessions ---- */

typedef struct tercel_session tercel_session;

/* Start from `TERCEL_OPTIONS_INIT`. Zero is the default of each option, now and in later versions. */
typedef struct tercel_options {
  /* Tells the library which members the caller knows of. */
  uint64_t struct_size;
  /* 0 means the physical cores that this process may use. */
  int32_t threads;
  /* Nonzero runs each operator as written, on its plain implementation. */
  int32_t no_optimize;
  /* In bytes. 0 means what the machine or container has to spare. */
  int64_t memory_budget;
  /* For each run, in microseconds. 0 means none. */
  int64_t time_limit_us;
  /* Nonzero runs an opset newer than Tercel knows as the newest that it knows, with a warning. */
  int64_t allow_newer_opset;
} tercel_options;
#define TERCEL_OPTIONS_INIT {sizeof(tercel_options), 0, 0, 0, 0, 0}

/* Loads an ONNX model, binary or text. `options` may be NULL. On failure `*session` is NULL. */
TERCEL_API tercel_status tercel_session_open(const char* path, const tercel_options* options,
                                             tercel_session** session);
/* The same from memory, which may have any alignment and is not needed afterwards. */
TERCEL_API tercel_status tercel_session_open_memory(const void* data, size_t bytes,
                                                    const tercel_options* options, tercel_session** session);
/* No other call on the session may be in progress. NULL is harmless, as it is in each `_free`. */
TERCEL_API void tercel_session_close(tercel_session* session);

/* One of a model's inputs or outputs. */
typedef struct tercel_spec {
  const char* name;
  /* In ONNX's notation: "tensor(float)", "seq(tensor(int64))". */
  const char* type_text;
  /* `TERCEL_UNDEFINED` unless it is a tensor. */
  tercel_type type;
  /* -1 if it is unknown. */
  int32_t rank;
  /* By axis: the size, or -1 if it is open, and the name, such as "batch", or "". */
  const int64_t* shape;
  const char* const* dimension_names;
} tercel_spec;

typedef struct tercel_info {
  /* Those without a default value. */
  size_t input_count;
  const tercel_spec* const* inputs;
  size_t output_count;
  const tercel_spec* const* outputs;
  /* Class names. */
  size_t label_count;
  const char* const* labels;
  /* What the user should know about this model, though it runs. */
  size_t warning_count;
  const char* const* warnings;
  /* Sorted by key. */
  size_t metadata_count;
  const char* const* metadata_keys;
  const char* const* metadata_values;
  int32_t threads;
} tercel_info;

/* It lives as long as the session. NULL for NULL. */
TERCEL_API const tercel_info* tercel_session_info(const tercel_session* session);

/* ---- Running ---- */

enum { TERCEL_MAX_BUFFER_RANK = 8 };

/* The caller's memory for one output. */
typedef struct tercel_buffer {
  /* NULL means the model's output at the same position. */
  const char* name;
  /* Aligned for `type`, and apart from all inputs and other buffers. It may be NULL if `capacity` is 0. */
  void* data;
  /* In bytes. It may be more than is needed. */
  size_t capacity;
  /* What the caller expects. A result of another type is an error. */
  tercel_type type;
  /* The run sets these three, in all of its buffers, if it gives `TERCEL_OK` or `TERCEL_BUFFER_TOO_SMALL`. */
  int32_t rank;
  int64_t shape[TERCEL_MAX_BUFFER_RANK];
  size_t bytes;
} tercel_buffer;

/* Writes the chosen outputs, which may not be strings, into the caller's buffers. Once a set of input shapes
 * has been seen, this allocates nothing. After a failure the buffers' contents are unspecified. */
TERCEL_API tercel_status tercel_session_run_into(const tercel_session* session, const tercel_tensor* inputs,
                                                 size_t input_count, tercel_buffer* outputs,
                                                 size_t output_count);

/* It owns all that it points to, and may outlive its session. */
typedef struct tercel_results {
  size_t count;
  /* An optional output that holds nothing has the type `TERCEL_UNDEFINED`. */
  const tercel_tensor* tensors;
} tercel_results;

/* Gives the named outputs, or all if `output_count` is 0. A sequence or a map is `TERCEL_UNSUPPORTED`, so
 * name the others. On failure `*results` is NULL. */
TERCEL_API tercel_status tercel_session_run(const tercel_session* session, const tercel_tensor* inputs,
                                            size_t input_count, const char* const* output_names,
                                            size_t output_count, tercel_results** results);
TERCEL_API void tercel_results_free(tercel_results* results);

/* Makes the runs now in progress, on any thread, give `TERCEL_CANCELLED`. Later runs are not affected. */
TERCEL_API void tercel_session_cancel(const tercel_session* session);

/* ---- Streams ---- */

/* Steps of a model that carry its state from one to the next. One thread at a time may use it. It may outlive
 * its session, whose limits and `tercel_session_cancel` apply to its steps. */
typedef struct tercel_stream tercel_stream;

/* An input, and the output that gives its value for the next step. */
typedef struct tercel_state {
  const char* input;
  const char* output;
} tercel_state;

/* `state`, which may be NULL if `state_count` is 0, adds to what the model declares. On failure `*stream` is
 * NULL. */
TERCEL_API tercel_status tercel_stream_open(const tercel_session* session, const tercel_state* state,
                                            size_t state_count, tercel_stream** stream);
TERCEL_API void tercel_stream_close(tercel_stream* stream);
/* The session's, without the state among the inputs and outputs. It lives as long as the stream. */
TERCEL_API const tercel_info* tercel_stream_info(const tercel_stream* stream);

/* Each takes one step, and is otherwise as for a session. */
TERCEL_API tercel_status tercel_stream_run_into(tercel_stream* stream, const tercel_tensor* inputs,
                                                size_t input_count, tercel_buffer* outputs,
                                                size_t output_count);
TERCEL_API tercel_status tercel_stream_run(tercel_stream* stream, const tercel_tensor* inputs,
                                           size_t input_count, const char* const* output_names,
                                           size_t output_count, tercel_results** results);
/* The next step starts afresh. */
TERCEL_API tercel_status tercel_stream_reset(tercel_stream* stream);
/* Cuts a cache of keys and values back to its first `length` positions. */
TERCEL_API tercel_status tercel_stream_truncate(tercel_stream* stream, int64_t length);

/* ---- Profiling ---- */

/* One step of a run, which may stand for several nodes of the model. */
typedef struct tercel_step {
  const char* name;
  const char* type;
  /* "plain" for the reference implementation. */
  const char* kernel;
  /* Why its shapes are not fixed, or "" if they are. */
  const char* dynamic_cause;
  /* The model's nodes that were fused into it. */
  size_t node_count;
  const char* const* nodes;
  /* The median, and the 10th and 90th percentiles. */
  double median_us;
  double p10_us;
  double p90_us;
  /* Twice the multiply-adds, or -1 for a step that runs subgraphs. */
  int64_t flops;
  /* What it reads and writes, weights included. */
  int64_t bytes;
} tercel_step;

/* It owns all that it points to, and may outlive its session. */
typedef struct tercel_profile {
  size_t step_count;
  const tercel_step* const* steps;
  /* The timed runs, and the median of their whole times. */
  int64_t runs;
  double median_us;
} tercel_profile;

/* Warms up, and then times each step over `runs` runs; 0 means as many as take about a second. On failure
 * `*profile` is NULL. */
TERCEL_API tercel_status tercel_session_profile(const tercel_session* session, const tercel_tensor* inputs,
                                                size_t input_count, int64_t runs, tercel_profile** profile);
TERCEL_API void tercel_profile_free(tercel_profile* profile);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, readability-identifier-naming) */
