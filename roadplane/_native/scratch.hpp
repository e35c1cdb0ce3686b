// Memory for the length of a call. Each thread keeps a stack of it, so that one stage's is still in the cache for the
// next.
#pragma once

#include "numbers.hpp"

namespace roadplane {

// Blocks go back in the reverse of the order in which they came. Each is of whole cache lines.
void* push_scratch(size_t bytes);
void pop_scratch(void* block) noexcept;

}  // namespace roadplane
