// Runs one operation on one thread, so that an emulator can count its instructions. Its operands
// are zeros, since the kernels take the same path whatever the values.
//   one_operation BACKEND linear|attend ROWS COLUMNS INPUTS|KEYS [int8] [fine|stirred] [gelu]
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/backend.h"

enum { ARENA = 64 << 20 };

typedef struct {
    sc_backend *backend;
    char *free;
} arena;

static sc_tensor take(arena *from, sc_type type, int rows, int cols) {
    sc_tensor tensor = {from->free, type, rows, cols, .stride = cols};
    size_t size = sc_tensor_size(from->backend, type, rows, cols);
    from->free += (size / SC_ALIGNMENT + 1) * SC_ALIGNMENT;
    return tensor;
}

static bool has(char **words, const char *wanted) {
    while (*words && strcmp(*words, wanted) != 0)
        words++;
    return *words;
}

static sc_op describe(arena *memory, char **words) {
    int rows = (int)strtol(words[1], NULL, 10), cols = (int)strtol(words[2], NULL, 10);
    int depth = (int)strtol(words[3], NULL, 10);
    bool int8 = has(words, "int8");
    sc_op op = {SC_OP_LINEAR, .out = take(memory, SC_REAL, rows, cols)};
    if (has(words, "attend")) {
        op.kind = SC_OP_ATTEND;
        op.in = take(memory, SC_REAL, rows, cols);
        op.key = take(memory, SC_REAL, depth, cols);
        op.value = take(memory, SC_REAL, depth, cols);
        op.heads = 1;
        op.coarse = int8;
    } else {
        op.in = take(memory, SC_REAL, rows, depth);
        op.weight = take(memory, int8 ? SC_INT8_WEIGHTS : SC_WEIGHTS, cols, depth);
        op.bias = take(memory, SC_FLOAT, 1, cols);
        op.fine = has(words, "fine");
        op.stirred = has(words, "stirred");
        op.activation = has(words, "gelu") ? SC_GELU : SC_IDENTITY;
    }
    op.workspace =
        take(memory, SC_BYTE, 1, (int)memory->backend->workspace_size(memory->backend, &op));
    return op;
}

// What runs between this function's first instruction and its last is counted.
__attribute__((noinline)) void counted(sc_backend *backend, const sc_op *op) {
    backend->run(backend, (sc_program){op, 1});
    __asm__ volatile(""); // or the call would be a jump, which never comes back here
}

int main(int argc, char **argv) {
    if (argc < 6)
        return 2;
    sc_reason why = {"there is not enough memory"};
    sc_backend *backend = sc_backend_open(&(sc_backend_options){argv[1], .threads = 1}, &why);
    arena memory = {backend, backend ? backend->allocate(backend, ARENA) : NULL};
    if (!memory.free) {
        puts(why.text);
        return 1;
    }
    sc_op op = describe(&memory, argv + 2);
    counted(backend, &op);
    backend->close(backend);
    return 0;
}
