/* The parts of a profile's report, one or two to a file. A part that has nothing to show
 * writes nothing. One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_VIEWS_PARTS_H
#define NBP_MAGICS_REPORT_VIEWS_PARTS_H

#include "magics/report/views/totals.h"
#include "magics/report/writers/writer.h"

typedef void nbp_part(nbp_writer *writer, const nbp_totals *totals);

nbp_part nbp_write_headline, nbp_write_lines, nbp_write_functions, nbp_write_sampled_lines,
    nbp_write_hottest_path, nbp_write_flame_graph, nbp_write_layers, nbp_write_workers,
    nbp_write_devices, nbp_write_dispatches, nbp_write_steps, nbp_write_ranks, nbp_write_timeline,
    nbp_write_footnotes, nbp_write_memory, nbp_write_outputs;
nbp_part nbp_write_native_lines;

#endif
