// Memory that is used again from call to call. Fresh pages from the system would double a scan's time.
#pragma once

#include "numbers.hpp"

namespace roadplane {

// As malloc and free, from any thread. A bounded amount of what is given back is kept for the next taker.
void* take_memory(size_t bytes);
void give_back(void* memory) noexcept;

// Uninitialised values for the length of a call.
template <typename T>
class Buffer {
public:
    explicit Buffer(size_t count) : values(static_cast<T*>(take_memory(count * sizeof(T)))) {}
    Buffer(size_t count, T value) : Buffer(count) { std::fill_n(values, count, value); }
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() { give_back(values); }

    operator T*() const { return values; }
    T* data() const { return values; }

private:
    T* values;
};

}  // namespace roadplane
