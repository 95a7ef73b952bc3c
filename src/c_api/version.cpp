#include "tercel/tercel.h"

const char* tercel_version() { return TERCEL_VERSION; }
