#include "ground/obstacles.hpp"

#include "buffers.hpp"
#include "ground/patches.hpp"

namespace roadplane {
namespace {

enum Side : std::uint8_t { OVER = 1, UNDER = 2, RIDGE = 4 };

// Cells that stand out from the stiff surface, in patches too short to be a kerb or a bank.
class Outlined {
public:
    List members;
    Buffer<std::uint8_t> sides;

    Outlined(const Cells& cells, const Followed& followed, const ObstacleOptions& options)
        : sides(cells.count(), 0), grid(cells.grid) {
        const float *lowest = cells.lowest, *tops = cells.tops, *ground = followed.stiff;
        Marks standing(cells.count()), sunk(cells.count());
        const float least = options.outlines[0] * options.clearance, tallest = options.tallest;
        cells.spans.for_each_vector([&, followed](size_t at) {
            const Floats low = load(lowest + at), top = load(tops + at), smooth = load(followed.smooth + at);
            // A cell that holds something taller than a low thing needs no outline, and would only join others.
            const Ints is_low = (load(followed.bare + at) > 0) | (greater(top - smooth, smooth - low) < tallest);
            standing.set(at, is_low & (low < INFINITE) & (top - load(ground + at) > least));
            sunk.set(at, load(ground + at) - low > least);
        });
        const List too_long = outline(standing.list(), OVER, options, [=](size_t i) { return tops[i] - ground[i]; });
        // A kerb stands out by half its height. What stands out further, however long, is a beam or a log.
        add(too_long, RIDGE);
        outline(sunk.list(), UNDER, options, [=](size_t i) { return ground[i] - lowest[i]; });
    }

private:
    const Grid grid;

    void add(const List& cells, Side side) {
        members.insert(members.end(), cells.begin(), cells.end());
        for (const std::uint32_t cell : cells) sides[cell] |= side;
    }

    // Adds the short patches among the cells, and returns what is left. rise(cell) is how far one stands out.
    template <typename Rise>
    List outline(List cells, Side side, const ObstacleOptions& options, Rise rise) {
        add(take_short_patches(grid, cells, options.longest), side);
        // A thing that touches a kerb or long grass is outlined again, further from the surface.
        for (size_t next = 1; next < options.outlines.size(); ++next) {
            keep(cells,
                 [&, least = options.outlines[next] * options.clearance](size_t cell) { return rise(cell) > least; });
            add(take_short_patches(grid, cells, options.longest), side);
        }
        return cells;
    }
};

// Refits the stiff surface to the bare cells, but for these.
void smooth_without(const List& cells, const Spans& spans, const Followed followed,
                    const std::vector<SmoothingOptions>& scales) {
    const Buffer<float> was_bare(cells.size());
    for (size_t i = 0; i < cells.size(); ++i) was_bare[i] = std::exchange(followed.bare[cells[i]], 0.0f);
    smooth({spans, followed.levels, followed.bare}, scales, NOWHERE_BEYOND, followed.stiff);
    for (size_t i = cells.size(); i-- > 0;)
        followed.bare[cells[i]] = was_bare[i];  // backwards, as one may be listed twice
}

// How far each cell's points stray from the ground, and how much that says of the ground.
struct Roughness {
    float *amounts, *weights;
};

// Once the bare cells' levels are in the smooth surface, their two fields are free, and still in the cache.
Roughness measure_roughness_reusing(const Followed followed, const Cells& cells, const ObstacleOptions& options) {
    const float tallest = options.tallest, wall = options.wall_roughness, widest = options.widest;
    const Roughness rough{followed.levels, followed.bare};
    cells.spans.for_each_vector([=, lowest = cells.lowest, tops = cells.tops](size_t at) {
        const Floats ground = load(followed.stiff + at), over = load(tops + at) - ground,
                     under = ground - load(lowest + at);
        const Ints is_bare = load(followed.bare + at) > 0, is_low = is_bare | (over < tallest);
        store(followed.smooth + at, is_bare ? load(followed.levels + at) : load(followed.smooth + at));
        store(rough.amounts + at, is_low ? lesser(greater(over, under), all(widest)) : all(wall));
        store(rough.weights + at, is_low ? all(1) : under > -tallest ? all(0.5f) : 0);
    });
    return rough;
}

// How far the surface falls across a cell.
float fall_at(const Grid& grid, size_t cell, const float* surface) {
    const auto change = [=](size_t step) { return std::abs(surface[cell + step] - surface[cell - step]) / 2; };
    return change(1) + change(grid.side);
}

// How far over the ground, and under it, a cell must reach to hold an obstacle.
// `widening` is how much wider it is than the middle one, as a share of that.
std::pair<float, float> limits_at(float widening, float fall, float roughness, const ObstacleOptions& options) {
    const float on_bank = options.bank_gain * greater(0.0f, fall - options.bank);
    const auto limit_beyond = [&](float smooth) {
        const float excess = greater(0.0f, roughness - smooth);
        return lesser(options.widest, options.clearance + options.roughness_gain * excess) + on_bank;
    };
    // A far gutter is as low as a hole, so only what stands has the benefit of the distance.
    return {limit_beyond(options.smooth * (1 + options.smooth_growth * widening)), limit_beyond(options.smooth)};
}

}  // namespace

Pooled<Obstacle> find_obstacles(const Cells& cells, const Followed& followed, const ObstacleOptions& options) {
    require(!options.outlines.empty(), "a patch needs an outline");
    Outlined outlined(cells, followed, options);

    const Spans& spans = cells.spans;
    const float *lowest = cells.lowest, *tops = cells.tops;
    float* ground = followed.stiff;
    smooth_without(outlined.members, cells.spans, followed, options.filling);

    const auto [roughness, weights] = measure_roughness_reusing(followed, cells, options);
    const Buffer<float> surroundings(cells.count());
    spans.for_each_vector([zeros = surroundings.data()](size_t at) { store(zeros + at, Floats{}); });
    // Many patches make rough ground, but a tall one must not hide itself, nor a flat top.
    for (const std::uint32_t cell : outlined.members) {
        const auto is_level = [&](size_t other) {
            return std::abs(tops[other] - tops[cell]) < options.top_share * options.clearance;
        };
        const bool on_top =
            is_level(cell - 1) + is_level(cell + 1) + is_level(cell - spans.side) + is_level(cell + spans.side) > 2;
        roughness[cell] = on_top ? 0 : lesser(roughness[cell], options.clearance);
    }
    smooth({spans, roughness, weights}, options.surroundings, NOWHERE_BEYOND, surroundings);

    keep(outlined.members, [&](size_t cell) {
        return greater(tops[cell] - ground[cell], ground[cell] - lowest[cell]) > options.clearance;
    });
    Pooled<Obstacle> obstacles(outlined.members.size());
    size_t count = 0;
    Floats widening = {};
    for (size_t i = 0; i < outlined.members.size(); ++i) {
        if (i % WIDTH == 0) {
            const auto [x, y] = cells.grid.centres_of(load_some(outlined.members, i));
            widening = cells.grid.width_at(square_root(x * x + y * y)) / cells.grid.cell - 1;
        }
        const std::uint32_t cell = outlined.members[i];
        const float fall = fall_at(cells.grid, cell, ground);
        const auto [over, under] = limits_at(widening[i % WIDTH], fall, surroundings[cell], options);
        // A bank's crest is a ridge too.
        const auto is = [sides = outlined.sides[cell]](Side side) { return (sides & side) != 0; };
        const bool is_beam = is(RIDGE) & (over < options.ridge * options.clearance) & (fall < options.bank / 2);
        const bool stands = (is(OVER) | is_beam) & (tops[cell] - ground[cell] > over);
        const bool sinks = is(UNDER) & (ground[cell] - lowest[cell] > under);
        obstacles[count] = {cell, ground[cell], stands ? over : INFINITE, sinks ? under : INFINITE};
        count += stands | sinks;
    }
    obstacles.resize(count);
    return obstacles;
}

}  // namespace roadplane
