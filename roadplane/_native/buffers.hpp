// Memory that is used again from call to call. Fresh pages from the system would double a scan's time.
#pragma once

#include "numbers.hpp"

namespace roadplane {

// As malloc and free, from any thread. A bounded amount of what is given back is kept for the next taker.
// A block is of whole cache lines, so a loop may finish its last vector.
void* take_memory(size_t bytes);
void give_back(void* memory) noexcept;

// Memory for the length of a call. Each thread keeps a stack of it, so that one stage's is still in the cache for the
// next. Blocks go back in the reverse of the order in which they came. Each is of whole cache lines.
void* push_scratch(size_t bytes);
void pop_scratch(void* block) noexcept;

template <typename T>
struct PoolAllocator {
    using value_type = T;

    PoolAllocator() = default;
    template <typename Other>
    PoolAllocator(const PoolAllocator<Other>&) {}

    T* allocate(size_t count) { return static_cast<T*>(take_memory(count * sizeof(T))); }
    void deallocate(T* values, size_t) { give_back(values); }
    void construct(T*) {}
    bool operator==(const PoolAllocator&) const { return true; }
    bool operator!=(const PoolAllocator&) const { return false; }
};

// A vector of plain values, which `resize` leaves uninitialised.
template <typename T>
using Pooled = std::vector<T, PoolAllocator<T>>;

// Uninitialised values for the length of a scope. Never on the heap, since buffers must end in reverse order.
template <typename T>
class Buffer {
public:
    explicit Buffer(size_t count) : values(static_cast<T*>(push_scratch(count * sizeof(T)))) {}
    Buffer(size_t count, T value) : Buffer(count) { std::fill_n(values, count, value); }
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    void* operator new(size_t) = delete;
    ~Buffer() { pop_scratch(values); }

    operator T*() const { return values; }
    T* data() const { return values; }

private:
    T* values;
};

}  // namespace roadplane
