// Each thread has a share of neighbouring tasks, so that it finds in its own cache what it has
// prefetched, or written in the last job. It then helps with the other shares. A job ends with its
// last task, so a worker that loses its core to a video decoder holds up only that one task.
#include "kernels/cpu/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

// Operations follow each other within microseconds, far sooner than a sleeper wakes.
enum { POLLS_BEFORE_SLEEP = 2000, POLLS_BEFORE_YIELD = 64 };
enum { CACHE_LINE = 64 };

typedef struct {
    atomic_int unclaimed;
    char apart[CACHE_LINE - sizeof(atomic_int)];
    pthread_t worker; // the caller's share has none
} share;

struct sc_pool {
    sc_task *task; // these three are read only by a thread that holds an unfinished task
    const void *job;
    int count;
    atomic_int unfinished, sleepers, numbered;
    atomic_uint jobs; // so far
    atomic_bool closing;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    int threads, started;
    share shares[];
};

static void relax(unsigned polls) {
    if (polls % POLLS_BEFORE_YIELD == 0)
        sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static int first_task(const sc_pool *pool, int owner) {
    return (pool->count * owner + pool->threads - 1) / pool->threads;
}

static void drain(sc_pool *pool, int thread) {
    for (int i = 0; i < pool->threads; i++) {
        int owner = (thread + i) % pool->threads;
        atomic_int *unclaimed = &pool->shares[owner].unclaimed;
        for (int left = *unclaimed; left > 0;)
            if (atomic_compare_exchange_weak(unclaimed, &left, left - 1)) {
                pool->task(pool->job, first_task(pool, owner + 1) - left, thread);
                pool->unfinished--;
                left = *unclaimed;
            }
    }
}

static void await_work(sc_pool *pool, unsigned seen) {
    for (unsigned polls = 1; polls < POLLS_BEFORE_SLEEP; polls++) {
        if (pool->jobs != seen)
            return;
        relax(polls);
    }
    pthread_mutex_lock(&pool->lock);
    pool->sleepers++;
    while (pool->jobs == seen && !pool->closing)
        pthread_cond_wait(&pool->wake, &pool->lock);
    pool->sleepers--;
    pthread_mutex_unlock(&pool->lock);
}

static void wake_all(sc_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

static void *work(void *argument) {
    sc_pool *pool = argument;
    int thread = ++pool->numbered;
    while (!pool->closing) {
        unsigned seen = pool->jobs;
        drain(pool, thread);
        await_work(pool, seen);
    }
    return NULL;
}

sc_pool *sc_pool_open(int threads) {
    sc_pool *pool = calloc(1, sizeof *pool + threads * sizeof(share));
    if (!pool)
        return NULL;
    pool->threads = threads;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    for (; pool->started < threads - 1; pool->started++)
        if (pthread_create(&pool->shares[pool->started + 1].worker, NULL, work, pool) != 0) {
            sc_pool_close(pool);
            return NULL;
        }
    return pool;
}

void sc_pool_close(sc_pool *pool) {
    pool->closing = true;
    wake_all(pool);
    for (int i = 1; i <= pool->started; i++)
        pthread_join(pool->shares[i].worker, NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void sc_pool_run(sc_pool *pool, sc_task *task, const void *job, int count) {
    if (count == 1) {
        task(job, 0, 0);
        return;
    }
    pool->task = task;
    pool->job = job;
    pool->count = count;
    pool->unfinished = count;
    for (int i = 0; i < pool->threads; i++)
        pool->shares[i].unclaimed = first_task(pool, i + 1) - first_task(pool, i);
    pool->jobs++;
    if (pool->sleepers)
        wake_all(pool);
    drain(pool, 0);
    for (unsigned polls = 1; pool->unfinished; polls++)
        relax(polls);
}
