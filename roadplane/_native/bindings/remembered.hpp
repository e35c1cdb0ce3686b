// From a cold cache, reading a scan's options costs as much as one of its stages.
#pragma once

#include <utility>

#include "arrays.hpp"

namespace roadplane {

// Read(given), or the last such answer if `given` is the same object, which must be frozen. Needs the GIL.
template <auto Read>
auto remembered(nb::handle given) {
    // Held, so that no other object can take its address; and never dropped, since Python may be gone by then.
    static nb::handle last;
    static decltype(Read(given)) options;
    if (given.is(last)) return options;
    auto read = Read(given);
    options = read;
    std::exchange(last, given.inc_ref()).dec_ref();
    return read;
}

}  // namespace roadplane
