// Comes before a layer that may write one type where the arena has held another.
#ifndef TERCEL_BARRIER_C
#define TERCEL_BARRIER_C

static void tercel_leave_alone(void* memory) { (void)memory; }

// A compiler assumes that pointers to different types never meet, and may reorder their accesses. It cannot
// see through this call, so it moves none across it.
static void tercel_barrier(void* memory) {
  void (*volatile unknown)(void*) = tercel_leave_alone;
  unknown(memory);
}

#endif
