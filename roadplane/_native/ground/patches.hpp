// Joining cells that touch, at a side or a corner, into patches.
#pragma once

#include "ground/grid.hpp"
#include "marks.hpp"

namespace roadplane {

// Removes from `cells`, which are in order, those of the patches under `longest` metres, and returns them.
// A patch is as long as a bar whose cells would spread as its own do. The grid's first and last rows are dropped.
List take_short_patches(const Grid& grid, List& cells, float longest);

}  // namespace roadplane
