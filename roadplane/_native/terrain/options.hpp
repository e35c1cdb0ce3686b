// What tells ground from things. roadplane/detection/terrain/options.py explains each, and gives its value.
#pragma once

namespace roadplane::terrain {

struct Options {
    double clearance;
    double stray_depth;
    double clump_depth;
    double object_height;
    double object_slope;
    double storey;
    double widest_window;
    double wall_height;
    double wall_slope;
    double widest_bridge;
    double spike_height;
    double growth_height;
    double growth_slope;
    double growth_scatter;
    double gap_slope;
    double gap_tilt;
    double band_scatters;
    double widest_band;
};

}  // namespace roadplane::terrain
