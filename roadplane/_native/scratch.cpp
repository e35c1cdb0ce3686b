#include "scratch.hpp"

#include <new>

namespace roadplane {
namespace {

constexpr size_t LINE = 64;
#if defined(ROADPLANE_SANITIZE)
constexpr size_t STACK_BYTES = 0;  // a neighbouring block would hide an overrun
#else
constexpr size_t STACK_BYTES = 4 << 20;
#endif

char* from_system(size_t bytes) {
    return static_cast<char*>(::operator new(bytes, std::align_val_t(LINE)));
}

struct Stack {
    char* const bottom = from_system(STACK_BYTES);
    size_t used = 0;

    ~Stack() { ::operator delete(bottom, std::align_val_t(LINE)); }
};

thread_local Stack stack;

}  // namespace

void* push_scratch(size_t bytes) {
    Stack& own = stack;
    bytes = (bytes + LINE - 1) / LINE * LINE;
    if (bytes >= STACK_BYTES - own.used) return from_system(bytes);
    return own.bottom + std::exchange(own.used, own.used + bytes);
}

void pop_scratch(void* block) noexcept {
    Stack& own = stack;
    if (const size_t at = std::uintptr_t(block) - std::uintptr_t(own.bottom); at < STACK_BYTES)
        own.used = at;
    else
        ::operator delete(block, std::align_val_t(LINE));
}

}  // namespace roadplane
