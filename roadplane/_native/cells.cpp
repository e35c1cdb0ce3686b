// Between fields, which cover the grid, and lists of values for some of its cells.
#include "arrays.hpp"
#include "scan/grid.hpp"

namespace roadplane {
namespace {

std::tuple<Output<std::uint32_t>, Output<float>, Output<float>> list_cells(Field occupied, Field heights,
                                                                           Array<const float, 3> sums,
                                                                           GridShape shape) {
    const Grid grid(shape);
    const size_t whole = square_side(sums), margin = (whole - grid.side) / 2;
    require(square_side(occupied, heights) == grid.side && whole >= grid.side && sums.shape(2) == 4,
            "the fields must fit the grid, and the sums cover it");
    const float* taken = occupied.data();
    std::uint32_t count = 0;
    for (size_t i = 0; i < grid.side * grid.side; ++i) count += taken[i] > 0;
    auto cells = allocate<std::uint32_t>(count);
    auto rows = allocate<float>(4, count), intensities = allocate<float>(count);
    nb::gil_scoped_release released;
    float* __restrict x = rows.data(), * __restrict y = x + count;
    std::uint32_t* cell = cells.data();
    std::vector<const float*> sums_of(count);
    std::vector<std::uint8_t> marks(grid.side + 8);
    std::vector<std::int32_t> columns(grid.side + 8);
    for (size_t row = 0, next = 0, side = grid.side; row < side; ++row) {
        std::uint8_t* __restrict mark = marks.data();
        for (size_t column = 0; column < side; ++column) mark[column] = taken[row * side + column] > 0;
        size_t found = 0;
        for (size_t first = 0; first < side; first += 8) {
            std::uint64_t eight;
            std::memcpy(&eight, mark + first, 8);
            if (!eight) continue;
            for (size_t k = 0; k < 8; ++k) columns[found] = std::int32_t(first + k), found += mark[first + k];
        }
        found = lesser(found, count - next);
        for (size_t k = 0; k < found; ++k) {
            cell[next + k] = std::uint32_t(row * side + columns[k]);
            sums_of[next + k] = sums.data() + 4 * ((row + margin) * whole + margin + columns[k]);
            x[next + k] = float(columns[k]) + 0.5f - grid.middle, y[next + k] = float(row) + 0.5f - grid.middle;
        }
        next += found;
    }
    for (size_t i = 0; i < count; ++i) {
        const float width = grid.width_at(std::sqrt(x[i] * x[i] + y[i] * y[i]));
        x[i] *= width, y[i] *= width;
    }
    float* __restrict height = y + count, * __restrict points = height + count, * __restrict intensity = intensities.data();
    for (size_t i = 0; i < count; ++i) {
        const float* sum = sums_of[i];
        height[i] = heights.data()[cell[i]], points[i] = sum[0], intensity[i] = sum[3];
    }
    for (size_t i = 0; i < count; ++i) intensity[i] /= points[i];
    return {cells, rows, intensities};
}

std::uint32_t cell_at(GridShape shape, float x, float y) {
    const Grid grid(shape);
    const float density = grid.density_at(x, y);
    return grid.index_of(x * density, y * density);
}

using Index = Array<const std::uint32_t, 1>;

Output<float> pick(Field field, Index index, std::optional<Values> minuends) {
    const size_t count = index.size();
    const auto last = std::uint32_t(field.size() - 1);
    require(field.size() > 0 && (!minuends || minuends->size() == count), "each cell needs a value");
    auto values = allocate<float>(count);
    nb::gil_scoped_release released;
    float* __restrict value = values.data();
    const float* from = field.data();
    const std::uint32_t* cell = index.data();
    for (size_t i = 0; i < count; ++i) value[i] = from[lesser(cell[i], last)];
    if (const float* minuend = minuends ? minuends->data() : nullptr)
        for (size_t i = 0; i < count; ++i) value[i] = minuend[i] - value[i];
    return values;
}

Output<float> place(Values values, Index index, size_t side, float gain, float most) {
    require(values.size() == index.size() && side > 0, "each value needs a cell");
    auto field = allocate<float>(side, side);
    nb::gil_scoped_release released;
    const size_t count = index.size(), last = field.size() - 1;
    float* to = field.data();
    std::fill_n(to, last + 1, 0.0f);
    for (size_t i = 0; i < count; ++i)
        to[lesser<size_t>(index.data()[i], last)] = greater(-most, lesser(most, values.data()[i] * gain));
    return field;
}

Output<float> widen(Field field, size_t whole) {
    const size_t side = square_side(field), margin = (whole - side) / 2;
    require(side > 0 && side <= whole, "the field must have cells, and no more than the result");
    auto widened = allocate<float>(whole, whole);
    nb::gil_scoped_release released;
    for (size_t row = 0; row < whole; ++row) {
        const float* from = field.data() + lesser(greater(row, margin) - margin, side - 1) * side;
        float* to = widened.data() + row * whole;
        std::fill_n(to, margin, from[0]);
        std::copy_n(from, side, to + margin);
        std::fill(to + margin + side, to + whole, from[side - 1]);
    }
    return widened;
}

}  // namespace

void bind_cells(nb::module_& module) {
    module.def("list_cells", &list_cells, "occupied"_a.noconvert(), "heights"_a.noconvert(), "sums"_a.noconvert(),
               "grid"_a,
               "The occupied cells; their x, y, height and count of points as (4, k); and their mean intensities.\n"
               "The sums may reach further than the grid on every side.");
    module.def("cell_at", &cell_at, "grid"_a, "x"_a, "y"_a, "The cell that holds a place on the plane.");
    module.def("pick", &pick, "field"_a.noconvert(), "index"_a.noconvert(), "minuends"_a.noconvert() = nb::none(),
               "The field's values in these cells, or the minuends less those.");
    module.def("widen", &widen, "field"_a.noconvert(), "whole"_a,
               "The field in the middle of a larger one, with its edges repeated outwards.");
    module.def("place", &place, "values"_a.noconvert(), "index"_a.noconvert(), "side"_a, "gain"_a = 1,
               "most"_a = FARTHEST,
               "A field with values * gain, clipped to `most` either way, in these cells, and 0 in the others.");
}

}  // namespace roadplane
