// NumPy arrays as the bindings take and return them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "numbers.hpp"

namespace roadplane {

namespace nb = nanobind;
using namespace nb::literals;

template <typename T, size_t Dimensions>
using Array = nb::ndarray<T, nb::ndim<Dimensions>, nb::c_contig, nb::device::cpu>;

// (N, 3) with any strides, so that a view of a file's buffer needs no copy.
template <typename T>
using Points = nb::ndarray<const T, nb::shape<-1, 3>, nb::device::cpu>;

template <typename T>
using Output = nb::ndarray<nb::numpy, T>;

using Values = Array<const float, 1>;

// Three directions, one a row.
using Axes = std::array<std::array<float, 3>, 3>;

inline void require(bool holds, const char* message) {
    if (!holds) throw nb::value_error(message);
}

// An uninitialised array. NumPy allocates it, since it gives large arrays huge pages. Needs the GIL.
template <typename T, typename... Sizes>
Output<T> allocate(Sizes... sizes) {
    const char kind = std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
    const char code[] = {kind, char('0' + sizeof(T)), 0};
    // Not an initialiser: its lock would deadlock with the GIL if the import let another thread in.
    static nb::handle empty;
    if (!empty.is_valid()) empty = nb::object(nb::module_::import_("numpy").attr("empty")).release();
    return nb::cast<Output<T>>(empty(nb::make_tuple(size_t(sizes)...), code));
}

}  // namespace roadplane
