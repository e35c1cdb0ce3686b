// The pass that labels a scan's points.
#include "ground/steps.hpp"

namespace roadplane {
namespace {

// A cell's surface, and how far over and under it the ground reaches, in one word so that a point takes one load:
// 16 bits in steps of 1/512, 8 bits in steps of 1/256 from -0.25, and 8 bits in steps of 1/256.
struct Band {
    static Ints pack(Floats surface, Floats over, Floats under) {
        const auto rounded = [](Floats value, float most) {
            return convert<Ints>(lesser(all(most), greater(Floats{}, value)));
        };
        const Ints level = rounded(surface * 512 + 32768.5f, 65535) - 32768;
        return level * 65536 + rounded((over + 0.25f) * 256 + 0.5f, 255) * 256 + rounded(under * 256 + 0.5f, 255);
    }
    static Floats surface(Ints band) { return convert<Floats>(band >> 16) * (1.0f / 512); }
    static Floats over(Ints band) { return convert<Floats>((band >> 8 & 255) - 64) * (1.0f / 256); }
    static Floats under(Ints band) { return convert<Floats>(band & 255) * (1.0f / 256); }
};

// Of the ground, about the surface.
struct Reach {
    float thickness, depth, skirt, toe;
};

// What is set for WIDTH cells.
struct Banded {
    Ints band;
    Floats surface;
    Bytes seen;

    // The limits are those of a low obstacle, where there is one.
    ALWAYS_INLINE Banded(Floats lowest, Floats top, Floats ground, const Reach reach, Floats most_over = all(INFINITE),
                         Floats most_under = all(INFINITE)) {
        // Where something stands, only the points at its foot are ground.
        const Floats beside = lesser(all(reach.skirt), lowest - ground + reach.toe);
        const Floats over = top - ground < reach.thickness ? all(reach.thickness) : beside;
        band = Band::pack(ground, lesser(over, most_over), lesser(all(reach.depth), most_under));
        surface = Band::surface(band);
        seen = convert<Bytes>((lowest - surface < Band::over(band)) & (surface - top < Band::under(band)) & 1);
    }
};

void set_bands(const Cells& cells, const Reach reach, std::int32_t* bands, const Labelled out) {
    std::fill_n(out.seen, cells.count(), 0);
    cells.spans.for_each_vector([=, lowest = cells.lowest, tops = cells.tops](size_t at) {
        const Banded set(load(lowest + at), load(tops + at), load(out.surface + at), reach);
        store(bands + at, set.band), store(out.surface + at, set.surface), store(out.seen + at, set.seen);
    });
}

void narrow_bands(const Cells& cells, const Pooled<Obstacle>& obstacles, const Reach reach, std::int32_t* bands,
                  const Labelled out) {
    // The points of a low obstacle are those beyond this share of what made it one.
    constexpr float SHARE_OF_LIMIT = 0.95f;
    for (size_t first = 0; first < obstacles.size(); first += WIDTH) {
        const size_t count = lesser(WIDTH, obstacles.size() - first);
        Floats lowest = {}, top = {}, ground = {}, over = {}, under = {};
        for (size_t k = 0; k < count; ++k) {
            const Obstacle& one = obstacles[first + k];
            lowest[k] = cells.lowest[one.cell], top[k] = cells.tops[one.cell];
            ground[k] = one.ground, over[k] = one.over, under[k] = one.under;
        }
        const Banded set(lowest, top, ground, reach, SHARE_OF_LIMIT * over, SHARE_OF_LIMIT * under);
        for (size_t k = 0; k < count; ++k) {
            const size_t cell = obstacles[first + k].cell;
            bands[cell] = set.band[k], out.surface[cell] = set.surface[k], out.seen[cell] = set.seen[k];
        }
    }
}

void label_points(const Binned& points, const std::int32_t* bands, float* heights, std::uint8_t* labels) {
    points.for_each_block([=](size_t start, size_t size, const std::uint32_t* cell) {
        alignas(64) std::int32_t own[BLOCK];
        for (size_t done = 0; done < size; done += MOST_WIDTH) {
            prefetch(points.places + start + done, BLOCK), prefetch(heights + start + done, BLOCK);
            for (size_t i = done; i < done + MOST_WIDTH; ++i) own[i] = bands[cell[i]];
        }
        for (size_t i = 0; i < size; i += WIDTH) {
            const Ints band = load_as<Ints>(own + i);
            const Floats above = load(heights + start + i) - Band::surface(band);
            const Ints ground = (above > -Band::under(band)) & (above < Band::over(band));
            store(labels + start + i, convert<Bytes>((ground & 1) | (above != above)));
            store(heights + start + i, above);
        }
    });
}

}  // namespace

void label(const Cells& cells, const Binned& points, const Pooled<Obstacle>& obstacles, const Options& options,
           const Labelled& out) {
    const Reach reach{float(options["thickness"]), float(options["depth"]), float(options["skirt"]),
                      float(options["toe"])};
    // Outside the spans, only the corner is read, by invalid points.
    const Buffer<std::int32_t> bands(cells.count());
    bands[0] = 0;
    set_bands(cells, reach, bands, out);
    narrow_bands(cells, obstacles, reach, bands, out);
    label_points(points, bands, out.heights, out.labels);
}

}  // namespace roadplane
