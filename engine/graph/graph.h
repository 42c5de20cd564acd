// Records networks as programs for a backend, plans their memory, and runs them.
//
// Every network is described twice by the same code. The first pass has no memory: it checks the
// files, and learns each tensor's size and lifetime. sc_graph_allocate then lays the tensors out,
// and the second pass records their addresses and loads the weights into them.
//
// The first error is kept and later calls do no harm, so a description needs no error handling.
#pragma once

#include "engine/base/error.h"
#include "kernels/backend.h"

#define SC_MAX_ARENA ((size_t)8 << 30)

enum { SC_MAX_NAME = 160, SC_MAX_NETWORKS = 8 };

typedef struct sc_graph sc_graph;

sc_graph *sc_graph_open(sc_backend *backend);
void sc_graph_close(sc_graph *graph);
sc_backend *sc_graph_backend(const sc_graph *graph);

bool sc_graph_plan(sc_graph *graph, sc_plan *plan, sc_error *error); // after the first pass
bool sc_graph_allocate(sc_graph *graph, sc_error *error);            // starts the second
void sc_graph_finish(sc_graph *graph); // optional: ends that, and frees what only the passes need
bool sc_graph_loading(const sc_graph *graph); // in the second pass, with no error so far

void sc_graph_fail(sc_graph *graph, const sc_error *error);
bool sc_graph_check(const sc_graph *graph, sc_error *error);

// A tensor that lives from the first operation that uses it to the last.
sc_tensor sc_scratch_tensor(sc_graph *graph, sc_type type, int rows, int cols);

// A tensor that starts as zero and lives for good: an input, an output, or state between runs.
sc_tensor sc_state_tensor(sc_graph *graph, sc_type type, int rows, int cols);
sc_tensor sc_keep(sc_graph *graph, sc_tensor tensor); // makes a scratch tensor one of those

// An input that holds one count. It starts as 1, so that a warm-up can run before any is written.
sc_tensor sc_count_tensor(sc_graph *graph);

// The constant called `name`, made on first use. If `*values` is then set, the caller fills those
// rows * cols floats, and passes them to sc_store.
sc_tensor sc_constant(sc_graph *graph, const char *name, sc_type type, int rows, int cols,
                      float **values);
void sc_store(sc_graph *graph, sc_tensor constant, float *values);

// The constants of one network. They lie together, on whole pages, to be mapped from one file.
typedef struct {
    char *data;
    size_t size;
    uint64_t contents; // a hash of their types and shapes
    bool is_loaded;    // they hold their values already, so sc_constant asks for none
} sc_segment;

enum { SC_SEGMENT_UNIT = 1 << 16 };

void sc_end_segment(sc_graph *graph); // after each network
sc_segment *sc_current_segment(sc_graph *graph);

// Views of a tensor.
sc_tensor sc_columns(const sc_graph *graph, sc_tensor tensor, int first, int count);
sc_tensor sc_rows(const sc_graph *graph, sc_tensor tensor, int first, int count);
sc_tensor sc_first_rows(sc_tensor tensor, int count);
sc_tensor sc_repeat(sc_tensor row, int count);

sc_tensor sc_emit(sc_graph *graph, sc_op op); // returns op.out

// Gives the rest of this program's operations their `needed` count of rows.
void sc_need_rows(sc_graph *graph, sc_tensor needed);

// The operations emitted since the last call. Every program is warmed up; one that has a name is
// also profiled.
sc_program sc_end_program(sc_graph *graph, const char *name);

typedef struct {
    sc_program program;
    const char *name;
} sc_named_program;

const sc_named_program *sc_graph_programs(const sc_graph *graph); // an empty one ends the list

// Cuts the programs that are recorded from here on into slices. With 0, a program is one slice.
// Scratch tensors that live from one slice into the next get memory of their own. So once a slice
// has so many multiply-adds, it ends with the next product that adds a residual, which few outlive.
void sc_limit_slices(sc_graph *graph, int64_t multiply_adds);

// Runs the first slice and returns the rest, which is empty at the end. Other programs may run
// before the rest does, but an input must stay as it is until the slices that read it have run.
// A GPU may still be at work when these return: sc_wait waits for it.
sc_program sc_run_slice(sc_graph *graph, sc_program program);
void sc_run_program(sc_graph *graph, sc_program program);

// Host rows are packed tight. Reading waits for the programs, and reports their failure.
void sc_write_tensor(sc_graph *graph, sc_tensor to, const void *host);
bool sc_read_tensor(sc_graph *graph, void *host, sc_tensor from, sc_error *error);
