#include "kernels/host.h"

#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "kernels/half.h"

enum { HUGE_PAGE = 2 << 20 };

void sc_get_row(float *to, sc_tensor from, int row) {
    const void *values = sc_corner(from, row, 0, from.cols).data;
    if (from.type == SC_HALF)
        sc_widen(to, values, from.cols);
    else
        memcpy(to, values, from.cols * sizeof *to);
}

void sc_put_row(sc_tensor to, int row, const float *from) {
    void *values = sc_corner(to, row, 0, to.cols).data;
    if (to.type == SC_HALF)
        sc_narrow(values, from, to.cols);
    else
        memcpy(values, from, to.cols * sizeof *from);
}

sc_op sc_needed_part(const sc_op *op) {
    sc_op part = *op;
    if (!op->needed.rows)
        return part;
    part.in.rows = *(const int32_t *)op->needed.data;
    if (op->kind != SC_OP_SCATTER)
        part.out.rows = part.in.rows;
    return part;
}

void sc_offer_choice(sc_choice *best, int offered, int most, sc_choice choice) {
    int place = sc_min(offered, most);
    for (; place > 0 && choice.score > best[place - 1].score; place--)
        if (place < most)
            best[place] = best[place - 1];
    if (place < most)
        best[place] = choice;
}

double sc_clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *map_zeros(void *at, size_t bytes, int flags) {
    return mmap(at, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

void *sc_host_allocate(sc_host_memory *memory, size_t bytes) {
    char *start = map_zeros(NULL, bytes + HUGE_PAGE, 0);
    if (start == MAP_FAILED)
        return NULL;
    *memory = (sc_host_memory){start, bytes + HUGE_PAGE};
    start += -(uintptr_t)start % HUGE_PAGE;
    madvise(start, bytes, MADV_HUGEPAGE); // every run streams most of it through the TLB
    return start;
}

void sc_host_claim(void *pages, size_t bytes) {
    memset(pages, 0, bytes);
}

void sc_host_free(sc_host_memory memory) {
    if (memory.start)
        munmap(memory.start, memory.size);
}

bool sc_host_map(void *pages, size_t bytes, int file) {
    if (mmap(pages, bytes, PROT_READ, MAP_PRIVATE | MAP_FIXED | MAP_POPULATE, file, 0) !=
        MAP_FAILED)
        return true;
    map_zeros(pages, bytes, MAP_FIXED); // the attempt may have left a hole
    return false;
}

void sc_host_write(sc_backend *self, sc_tensor to, const void *host, size_t host_stride) {
    size_t size = sc_element_size(self, to.type);
    for (size_t row = 0; row < (size_t)to.rows; row++)
        if (to.type == SC_HALF)
            sc_put_row(to, (int)row, (const float *)host + row * host_stride);
        else
            memcpy((char *)to.data + row * to.stride * size,
                   (const char *)host + row * host_stride * size, to.cols * size);
}

const char *sc_host_read(sc_backend *self, void *host, sc_tensor from) {
    size_t size = sc_element_size(self, from.type);
    for (size_t row = 0; row < (size_t)from.rows; row++)
        if (from.type == SC_HALF)
            sc_get_row((float *)host + row * from.cols, from, (int)row);
        else
            memcpy((char *)host + row * from.cols * size,
                   (const char *)from.data + row * from.stride * size, from.cols * size);
    return NULL;
}
