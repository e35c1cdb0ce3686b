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

#include "buffers.hpp"
#include "cloud.hpp"

namespace roadplane {

namespace nb = nanobind;
using namespace nb::literals;

template <typename T, size_t Dimensions>
using Array = nb::ndarray<T, nb::ndim<Dimensions>, nb::c_contig, nb::device::cpu>;

// (N, 3) with any strides, so that a view of a file's buffer needs no copy.
template <typename T>
using Points = nb::ndarray<const T, nb::shape<-1, 3>, nb::device::cpu>;

template <typename T>
Cloud<T> cloud_of(const Points<T>& points) {
    return {points.data(), points.shape(0), points.stride(0), points.stride(1)};
}

template <typename T>
using Output = nb::ndarray<nb::numpy, T>;

// One for each point.
using Values = Array<const float, 1>;
using Places = Array<const std::uint32_t, 1>;
using Labels = Array<const std::uint8_t, 1>;

// An uninitialised array, whose memory is used again once Python drops it. Needs the GIL.
template <typename T, typename... Sizes>
Output<T> allocate(Sizes... sizes) {
    void* memory = take_memory((sizeof(T) * ... * size_t(sizes)));
    return Output<T>(memory, {size_t(sizes)...}, nb::capsule(memory, give_back));
}

// A row for each record, which must be all doubles.
template <typename Record>
Output<double> to_table(const std::vector<Record>& records) {
    auto table = allocate<double>(records.size(), sizeof(Record) / sizeof(double));
    if (!records.empty()) std::memcpy(table.data(), records.data(), records.size() * sizeof(Record));
    return table;
}

// One value a cell of a scan's grid.
using Field = Array<const float, 2>;

template <typename First, typename... Others>
size_t square_side(const First& first, const Others&... others) {
    const size_t side = first.shape(0);
    require(first.shape(1) == side && ((others.shape(0) == side && others.shape(1) == side) && ...),
            "fields must be square and of one size");
    return side;
}

}  // namespace roadplane
