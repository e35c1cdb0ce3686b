// A first surface, from the ground's profile along each bearing. Smoothing alone cannot cross the gaps between a
// sparse sensor's rings on a hill, since it knows no slope.
#include "frame/polar.hpp"
#include "ground/steps.hpp"

namespace roadplane {
namespace {

constexpr size_t SECTORS = 32;
// Cells: a ring's width, and the side of the panes between whose centres the surface is interpolated.
constexpr size_t RING = 2, PANE = 16;
// To a metre, in the key of a least height. Its last bit is set unless the cell is flat.
constexpr float KEY_STEPS = 512;
constexpr std::int32_t EMPTY = INT32_MAX;

// A value for each sector of each ring.
template <typename T>
struct Bins {
    const size_t rings;
    const Buffer<T> values;

    Bins(const Grid& grid, T value) : rings(grid.side / 2 / RING), values(rings * SECTORS, value) {}

    T* operator[](size_t ring) const { return values + ring * SECTORS; }
};

Ints keys_of(Floats low, Floats top, float flat_span) {
    const Ints steps = convert<Ints>(lesser(all(1e6f), greater(all(-1e6f), low * KEY_STEPS)));
    return low < INFINITE ? (top - low < flat_span ? 2 * steps : 2 * steps + 1) : EMPTY;
}

// Takes the cells in squares of four, which is as fine as the rings.
void find_lowest(const Grid& grid, const float* lowest, const float* tops, float flat_span,
                 const Bins<std::int32_t>& least) {
    const size_t side = grid.side, squares = side * side / 4;
    const float middle = grid.middle;
    const auto last_ring = std::int32_t(least.rings - 1);
    const Buffer<std::int32_t> keys(squares), bins(squares);
    Marks held(squares);
    for (size_t row = 0, square = 0; row < side; row += 2)
        for (size_t column = 0; column < side; column += 2 * WIDTH, square += WIDTH) {
            const auto two_rows = [=](size_t at) {
                return lesser(keys_of(load(lowest + at), load(tops + at), flat_span),
                              keys_of(load(lowest + at + side), load(tops + at + side), flat_span));
            };
            const Ints left = two_rows(row * side + column), right = two_rows(row * side + column + WIDTH);
            if (!bits_where(lesser(left, right) != EMPTY)) continue;
            const Ints key = lesser(slice<0, 2>(left, right), slice<1, 2>(left, right));
            const Floats x = convert<Floats>(2 * lane_numbers()) + (float(column + 1) - middle),
                         y = all(float(row + 1) - middle);
            const Ints ring = lesser(convert<Ints>(square_root(x * x + y * y) / RING), Ints{} + last_ring);
            store(keys + square, key), store(bins + square, ring * std::int32_t(SECTORS) + sector_at(x, y, SECTORS));
            held.set(square, key != EMPTY);
        }
    for (const std::uint32_t square : held.list())
        least.values[bins[square]] = lesser(least.values[bins[square]], keys[square]);
}

// The last ground on WIDTH bearings, and its slope there.
struct Track {
    Floats range, height, slope;

    Floats miss(float at, Floats found) const { return found - height - slope * (at - range); }
    Track where(Ints test, const Track& other) const {
        return {test ? other.range : range, test ? other.height : height, test ? other.slope : slope};
    }
};

float range_of(const Grid& grid, size_t ring) {
    const float cells_out = (float(ring) + 0.5f) * RING;
    return cells_out * grid.width_at(cells_out);
}

// Writes heights between the sure points of WIDTH sectors, and NaN beyond the last. A bend is sure only once a later
// point goes on from it, since one ring on a car looks like a bend too.
void trace(const Grid& grid, const Bins<std::int32_t>& least, size_t first, float eye, const Options& options,
           const Bins<float>& profile) {
    // Metres. Over about this distance the slope forgets its past, so a kerb hardly tilts it.
    constexpr float BASELINE = 3;
    const float most_step = options["most_step"], most_bend = options["most_bend"], most_miss = options["most_miss"];
    const float sure_step = options["sure_step"], sure_bend = options["sure_bend"];
    const float steepest = options["steepest_hill"], longest_gap = options["longest_gap"];
    const Buffer<Track> sure_at(least.rings);
    Track sure = {all(range_of(grid, 0)), {}, {}}, likely = sure_at[0] = sure, seen = sure;
    const float start = range_of(grid, 0);
    for (size_t ring = 1; ring < least.rings; ++ring) {
        const float range = range_of(grid, ring);
        const Ints key = load_as<Ints>(least[ring] + first);
        const Floats height = (key & 1) == 0 ? convert<Floats>(key) * (0.5f / KEY_STEPS) : all(NOTHING);
        const Track from =
            likely.where(magnitude(sure.miss(range, height)) < magnitude(likely.miss(range, height)), sure);
        const Floats gap = range - from.range, miss = from.miss(range, height);
        const Track next = {all(range), height, from.slope + miss / (gap + BASELINE)};
        const Ints is_near = (gap < longest_gap * range) | (from.range == start);
        const Ints is_gentle = (magnitude(miss) < lesser(most_step + most_bend * gap, all(most_miss))) &
                               (magnitude(next.slope) < steepest);
        // Any rising line meets a ceiling, whose cells lie just under the line of sight to the one before.
        const Floats sight = eye + (seen.height - eye) * range / seen.range;
        const Ints is_ceiling = (height > eye) & (height < sight + sure_step) & (height > seen.height - most_miss);
        const Ints follows = is_near & is_gentle & ~is_ceiling;
        seen = seen.where(height == height, next);
        likely = likely.where(follows, next);
        // On a slope, a cell's height depends on where in its ring it lies.
        const Floats leeway =
            sure_step + sure_bend * gap + magnitude(from.slope) * (range - range_of(grid, ring - 1)) / 2;
        sure = sure_at[ring] = sure.where(follows & (magnitude(miss) < leeway), next);
    }
    Track after = {all(NOTHING), all(NOTHING), {}};
    for (size_t ring = least.rings - 1; ring > 0; --ring) {
        const Track before = sure_at[ring - 1];
        after = after.where(sure_at[ring].range != before.range, sure_at[ring]);
        const Floats share = (range_of(grid, ring) - before.range) / (after.range - before.range);
        store(profile[ring] + first, before.height + share * (after.height - before.height));
    }
}

// Blurs each ring with (1, 2, 1). Where a sector has ended, its last height stands in, with little weight.
void join_sectors(const Bins<float>& profile) {
    constexpr float ENDED = 0.05f;
    constexpr size_t VECTORS = SECTORS / WIDTH;
    for (size_t ring = 1; ring < profile.rings; ++ring) {
        Floats weights[VECTORS], heights[VECTORS];
        for (size_t j = 0; j < VECTORS; ++j) {
            const Floats own = load(profile[ring] + j * WIDTH);
            weights[j] = own == own ? all(1) : all(ENDED),
            heights[j] = own == own ? own : ENDED * load(profile[ring - 1] + j * WIDTH);
        }
        for (size_t j = 0; j < VECTORS; ++j) {
            const auto around = [j](const Floats* values) {
                return blurred(values[(j + VECTORS - 1) % VECTORS], values[j], values[(j + 1) % VECTORS]);
            };
            store(profile[ring] + j * WIDTH, around(heights) / around(weights));
        }
    }
}

// Writes the profile at each pane's centre, less what smoothing follows by itself.
void sample_panes(const Grid& grid, const Bins<float>& profile, float lowest, float* heights) {
    const size_t panes = grid.side / PANE;
    for (size_t row = 0; row < panes; ++row)
        for (size_t first = 0; first < panes; first += WIDTH) {
            const Floats x = (convert<Floats>(lane_numbers()) + (float(first) + 0.5f)) * PANE - grid.middle;
            const Floats y = all((float(row) + 0.5f) * PANE - grid.middle);
            const Ints rings = convert<Ints>(square_root(x * x + y * y) / RING), sectors = sector_at(x, y, SECTORS);
            for (size_t k = 0; k < lesser(WIDTH, panes - first); ++k) {
                const float height = profile[lesser(size_t(rings[k]), profile.rings - 1)][sectors[k]];
                heights[row * panes + first + k] = height - lesser(lowest, greater(-lowest, height));
            }
        }
}

void interpolate(const float* heights, size_t side, float* surface) {
    const size_t panes = side / PANE;
    const Buffer<float> rows(panes * side);
    for (size_t column = 0; column < side; column += WIDTH) {
        const size_t pane = column / PANE;
        const Floats from_centre =
            (convert<Floats>(lane_numbers()) + (float(column) + 0.5f)) / PANE - (float(pane) + 0.5f);
        for (size_t row = 0; row < panes; ++row) {
            const auto at = [=](size_t k) { return heights[row * panes + lesser(k, panes - 1)]; };
            const float left = at(pane - (pane > 0)), own = at(pane), right = at(pane + 1);
            store(rows + row * side + column,
                  own + (from_centre < 0 ? from_centre * (own - left) : from_centre * (right - own)));
        }
    }
    for (size_t row = 0; row < side; ++row) {
        const size_t next = (row + PANE / 2) / PANE;
        const float share = (float((row + PANE / 2) % PANE) + 0.5f) / PANE;
        const float *first = rows + (next - (next > 0)) * side, *second = rows + lesser(next, panes - 1) * side;
        for (size_t i = 0; i < side; i += WIDTH)
            store(surface + row * side + i, load(first + i) + share * (load(second + i) - load(first + i)));
    }
}

}  // namespace

void trace_hills(const Cells& cells, float eye, const Options& options, float* surface) {
    const Grid& grid = cells.grid;
    require(grid.side % (2 * MOST_WIDTH) == 0, "a grid's side must be a multiple of 32");
    const Bins<std::int32_t> least(grid, EMPTY);
    find_lowest(grid, cells.lowest, cells.tops, options["flat_span"], least);
    const Bins<float> profile(grid, 0);
    for (size_t first = 0; first < SECTORS; first += WIDTH) trace(grid, least, first, eye, options, profile);
    join_sectors(profile);
    const Buffer<float> heights(grid.side * grid.side / (PANE * PANE));
    sample_panes(grid, profile, options["lowest_hill"], heights);
    interpolate(heights, grid.side, surface);
}

}  // namespace roadplane
