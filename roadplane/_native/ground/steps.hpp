// The steps from a scan's cells to its labels. roadplane/detection/ground/ has their order and their options.
#pragma once

#include "ground/blocks.hpp"
#include "ground/smoothing.hpp"
#include "marks.hpp"
#include "options.hpp"

namespace roadplane {

// An empty cell's lowest and top are infinite. The other two fields are set within the spans alone.
struct Cells {
    Grid grid;
    const float *lowest, *tops;
    const Spans& spans;
    float* levels;  // the middle of a flat cell, and the lowest point of another
    float* bare;    // how surely that is the ground's: 1 for a flat cell, until `climb_slopes` has judged it

    size_t count() const { return grid.side * grid.side; }
    Weighted weighted() const { return {spans, levels, bare}; }
};

// Sets `levels` and `bare`.
void level_cells(const Cells& cells, const Options& options);

// Writes a height for every cell. `eye` is the sensor's.
void trace_hills(const Cells& cells, float eye, const Options& options, float* surface);

// Leaves `bare` at 1 for the flat cells near the surface, and for the patches that chains of gentle steps join to them,
// and at 0 elsewhere.
void climb_slopes(const Cells& cells, const float* surface, float eye, const Options& options);

// Cells that stand out from the stiff surface, in patches too short to be a kerb or a bank.
struct Patches {
    List members;
    Pooled<std::uint8_t> sides;  // for every cell, the ways in which it stands out
};

Patches outline_patches(const Cells& cells, const float* surface, const float* stiff, const Options& options);

// Refits the stiff surface to the bare cells, but for these.
void smooth_without(const Cells& cells, const List& members, const Scale& scale, float* stiff);

// A cell that holds something which stands out, or a hole.
struct Obstacle {
    std::uint32_t cell;
    float ground;       // the surface under it
    float over, under;  // how far from that a point must be to be part of it; infinite where none is
};

// It also moves each bare cell's level into the surface, and then uses up `levels` and `bare`.
Pooled<Obstacle> find_obstacles(const Cells& cells, const Patches& patches, float* surface, const float* stiff,
                                const Scale& surroundings, const Options& options);

struct Labelled {
    float* surface;
    std::uint8_t* seen;  // whether the cell holds ground
    // These two end in a whole vector, as arrays from `take_memory` do.
    float* heights;        // given over the plane, and left over the surface
    std::uint8_t* labels;  // 1 within the cell's band, 255 for an invalid point, and else 0
};

// Gives each cell a band about the surface, and labels the points by that.
void label(const Cells& cells, const Binned& points, const Pooled<Obstacle>& obstacles, const Options& options,
           const Labelled& out);

}  // namespace roadplane
