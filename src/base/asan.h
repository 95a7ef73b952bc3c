// Defines TERCEL_UNDER_ASAN in a build with AddressSanitizer, which sees overruns only of exact heap blocks.
#pragma once

#ifdef __SANITIZE_ADDRESS__
#define TERCEL_UNDER_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define TERCEL_UNDER_ASAN
#endif
#endif
