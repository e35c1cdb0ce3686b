// What tells ground from things. Lengths and heights are in metres, and slopes are rise over run.
#pragma once

namespace roadplane::terrain {

struct Options {
    double clearance = 0.08;

    double pit_depth = 1.5;
    double pit_share = 0.08;
    double clump_depth = 6;
    double clump_share = 0.15;

    double open_base = 0.1;
    double open_slope = 0.15;
    double open_most = 2.5;
    double open_radius = 20;

    double link_step = 0.5;
    double link_slope = 0.3;
    double storey = 2.0;
    double roof_share = 0.5;

    double wall_height = 1.5;
    double wall_slope = 1.0;
    double bridge_width = 30;

    double grow_base = 0.15;
    double grow_slope = 0.05;
    double grow_tilt = 0.1;
    double grow_reach = 6;
    double grow_link = 0.3;
    double grow_rough = 0.2;

    double spike_base = 0.3;
    double spike_slope = 0.1;
    double spike_rough = 1;

    double fill_base = 0.2;
    double fill_slope = 0.1;
    double fill_tilt = 0.5;
    double fill_rounds = 2;

    double band_rough = 4;
    double band_most = 0.4;
    double band_step = 0.3;
};

}  // namespace roadplane::terrain
