/* Marks what the shared library exports. Everything else in it is hidden. */
#pragma once

#if defined(__GNUC__)
#define TERCEL_API __attribute__((visibility("default")))
#else
#define TERCEL_API
#endif
