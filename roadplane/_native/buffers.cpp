#include "buffers.hpp"

#include <atomic>
#include <new>

namespace roadplane {
namespace {

constexpr size_t LINE = 64;
// The pool keeps blocks of 4 KB to 4 MB, in sizes that double, and up to 16 of each or 8 MB: under 32 MB in all.
// A cache line, before each block, holds its size's number.
constexpr size_t SMALLEST = 4 << 10, SIZES = 11, MOST_BLOCKS = 16, MOST_BYTES = 8 << 20;
#if defined(ROADPLANE_SANITIZE)
constexpr bool REUSES = false;  // room to spare, or a neighbouring block, would hide an overrun
#else
constexpr bool REUSES = true;
#endif
constexpr size_t STACK_BYTES = REUSES ? 4 << 20 : 0;

size_t in_whole_lines(size_t bytes) {
    return (bytes + LINE - 1) / LINE * LINE;
}

char* from_system(size_t bytes) {
    return static_cast<char*>(::operator new(in_whole_lines(bytes), std::align_val_t(LINE)));
}

void to_system(void* block) {
    ::operator delete(block, std::align_val_t(LINE));
}

// Slots and not a lock, which a fork could leave held.
std::atomic<char*> kept[SIZES][MOST_BLOCKS];

size_t slots_for(size_t size) {
    return lesser(MOST_BLOCKS, MOST_BYTES / (SMALLEST << size));
}

thread_local struct Stack {
    char* const bottom = from_system(STACK_BYTES);
    size_t used = 0;

    ~Stack() { to_system(bottom); }
} stack;

}  // namespace

void* take_memory(size_t bytes) {
    size_t size = REUSES ? 0 : SIZES;
    while (size < SIZES && (SMALLEST << size) < bytes) ++size;
    if (size < SIZES) {
        bytes = SMALLEST << size;
        for (size_t slot = slots_for(size); slot-- > 0;)
            if (kept[size][slot].load(std::memory_order_relaxed))
                if (char* block = kept[size][slot].exchange(nullptr)) return block + LINE;
    }
    char* block = from_system(LINE + bytes);
    block[0] = char(size);
    return block + LINE;
}

void give_back(void* memory) noexcept {
    char* block = static_cast<char*>(memory) - LINE;
    if (const auto size = size_t(block[0]); size < SIZES)
        for (size_t slot = 0; slot < slots_for(size); ++slot)
            if (char* none = nullptr; !kept[size][slot].load(std::memory_order_relaxed) &&
                                      kept[size][slot].compare_exchange_strong(none, block))
                return;
    to_system(block);
}

void* push_scratch(size_t bytes) {
    Stack& own = stack;
    bytes = in_whole_lines(bytes);
    if (bytes >= STACK_BYTES - own.used) return from_system(bytes);
    return own.bottom + std::exchange(own.used, own.used + bytes);
}

void pop_scratch(void* block) noexcept {
    Stack& own = stack;
    if (const size_t at = std::uintptr_t(block) - std::uintptr_t(own.bottom); at < STACK_BYTES)
        own.used = at;
    else
        to_system(block);
}

}  // namespace roadplane
