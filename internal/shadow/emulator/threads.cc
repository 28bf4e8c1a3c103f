// Runs blocks of a launch one after another, each thread as a fiber.

extern "C" void* malloc(unsigned long);
extern "C" int sched_yield();

// resume saves this fiber's registers and stack pointer, and continues the one at next.
extern "C" void resume(void** saved, void* next);
asm(".text; resume: push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
    "mov %rsp, (%rdi); mov %rsi, %rsp;"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");

namespace {

constexpr int MAX_THREADS = 1024, STACK = 64 << 10;

// A Meeting is a barrier. Threads that have returned are not waited for.
struct Meeting {
  int expected, arrived;
  unsigned round;
};

struct Thread : Fiber {
  void* stack_pointer;
  const Meeting* waits_at;
  unsigned waits_in;
  bool done;
};

struct Block {
  void (*kernel)(Fiber* const*, void**);
  void** params;
  Fiber* current;
  void* scheduler;
  Meeting all, warps[MAX_THREADS / 32];
  unsigned long long given[2][MAX_THREADS];  // by parity of the round
  Thread threads[MAX_THREADS];
  alignas(16) char stacks[MAX_THREADS][STACK];
};

thread_local Block* block;

Thread& self() { return *(Thread*)block->current; }

void open_if_complete(Meeting& m) {
  if (m.arrived == m.expected) m.arrived = 0, m.round++;
}

void meet(Meeting& m) {
  Thread& t = self();
  t.waits_at = &m, t.waits_in = m.round;
  m.arrived++;
  open_if_complete(m);
  resume(&t.stack_pointer, block->scheduler);
}

void barrier() { meet(block->all); }

const unsigned long long* exchange(unsigned long long value) {
  const unsigned id = self().thread.x;
  Meeting& warp = block->warps[id / 32];
  unsigned long long* given = block->given[warp.round % 2];
  given[id] = value;
  meet(warp);
  return given + id / 32 * 32;
}

void start() {
  block->kernel(&block->current, block->params);
  Thread& t = self();
  t.done = true;
  // A warp that goes on shuffling without some lanes is a fault, and shows as a deadlock.
  block->all.expected--;
  open_if_complete(block->all);
  resume(&t.stack_pointer, block->scheduler);
}

bool run_block(unsigned number, unsigned blocks, unsigned threads, bool accompanied) {
  block->all = {int(threads)};
  for (unsigned id = 0; id < threads; id++) {
    void** top = (void**)(block->stacks[id] + STACK - id % 64 * 64);
    top[-2] = (void*)start;
    block->warps[id / 32] = {32};
    block->threads[id] = {{{id}, {number}, {threads}, {blocks}, exchange, barrier}, top - 8};
  }
  for (bool moved = true; moved;) {
    moved = false;
    if (accompanied) sched_yield();  // it may be waiting for another block
    // Every other block runs its threads backwards, so that a missing barrier is likelier to show.
    for (unsigned k = 0; k < threads; k++) {
      Thread& t = block->threads[number % 2 ? threads - 1 - k : k];
      if (t.done || (t.waits_at && t.waits_at->round == t.waits_in)) continue;
      block->current = &t, moved = true;
      resume(&block->scheduler, t.stack_pointer);
    }
  }
  return block->all.expected == 0;
}

}  // namespace

// launch returns 1 on a deadlock.
PUBLIC int launch(void (*kernel)(Fiber* const*, void**), unsigned first, unsigned end, unsigned blocks,
                  unsigned threads, void** params) {
  if (!block) block = (Block*)malloc(sizeof(Block));
  block->kernel = kernel, block->params = params;
  for (unsigned number = first; number < end; number++) {
    if (!run_block(number, blocks, threads, end - first < blocks)) return 1;
  }
  return 0;
}
