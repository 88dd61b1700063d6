/* fastiea's kernels for C and C++, as a table of function pointers.
 *
 * A population is `rows` rows of (length + 63) / 64 words. Gene k is bit k % 64 of word k / 64,
 * and the padding bits are zero: the operators clear them, and the other functions refuse them.
 * One seed gives the same bits as it does in Python.
 *
 * A function that returns a status writes nothing unless it returns FASTIEA_OK. Any thread may
 * call any of them, but two threads must not share an rng, an array's state or an output.
 */
#ifndef FASTIEA_H
#define FASTIEA_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions only add functions at the end of the table. */
#define FASTIEA_VERSION 1

enum {
    FASTIEA_OK = 1,
    FASTIEA_INTERNAL_ERROR = 0,
    FASTIEA_NULL_POINTER = -1,
    FASTIEA_BAD_SIZE = -2,  /* below 1, over 2^32 rows or 2^44 genes, or not a buffer's size */
    FASTIEA_BAD_RATE = -3,  /* NaN or out of range */
    FASTIEA_BAD_VALUE = -4, /* a weight, parent or allele out of range, or padding that is set */
    FASTIEA_OVERLAP = -5,   /* an output would overwrite an input that is still to be read */
    FASTIEA_FULL = -6       /* the array may have no room for these cells */
};

typedef int64_t fastiea_status;

typedef struct {
    uint64_t position;
} fastiea_rng;

typedef struct {
    int64_t version;

    /* Seed as fastiea.Rng(seed) does. Only this function calls Python, so it is slow. */
    fastiea_status (*seed)(uint64_t seed, fastiea_rng *rng);

    fastiea_status (*randomise)(uint64_t *words, int64_t rows, int64_t length, fastiea_rng *rng);
    /* Count the ones in each row. */
    fastiea_status (*count)(const uint64_t *words, int64_t rows, int64_t length, int64_t *out);

    /* Take each gene from a with probability chi. `out` may be a or b. */
    fastiea_status (*crossover)(const uint64_t *a, const uint64_t *b, int64_t rows, int64_t length,
                                double chi, uint64_t *out, fastiea_rng *rng);
    /* Each bit flips with probability mu. `out` may be x. */
    fastiea_status (*mutate)(const uint64_t *x, int64_t rows, int64_t length, double mu,
                             uint64_t *out, fastiea_rng *rng);
    /* Make `size` children. Parents are drawn in proportion to `selection`, which needs a `work`
     * of 2 * rows elements; or uniformly, if both are NULL. */
    fastiea_status (*reproduce)(const uint64_t *s, int64_t rows, int64_t length,
                                const double *selection, int64_t *work, double chi, double mu,
                                uint64_t *out, int64_t size, fastiea_rng *rng);
    /* Make `size` children, each from the two rows of s that `parents` names for it. */
    fastiea_status (*reproduce_named)(const uint64_t *s, int64_t rows, int64_t length,
                                      const int64_t *parents, double chi, double mu, uint64_t *out,
                                      int64_t size, fastiea_rng *rng);

    /* log m_ij(h): the log probability that parents i and j have the child h. */
    fastiea_status (*log_offspring)(const uint64_t *i, const uint64_t *j, const uint64_t *h,
                                    int64_t length, double chi, double mu, double *out);
    /* The `work_size` that log_transition needs for up to 2^20 parents, or FASTIEA_BAD_SIZE. */
    int64_t (*transition_work_size)(int64_t rows, int64_t length);
    /* log m_ss': the log probability that s has t's `size` children. `selection` may be NULL. */
    fastiea_status (*log_transition)(const uint64_t *s, int64_t rows, const uint64_t *t,
                                     int64_t size, int64_t length, const double *selection,
                                     double chi, double mu, int64_t *work, int64_t work_size,
                                     double *out);

    /* The `state_size` of an appearance array with room for `cells` picked cells, or FASTIEA_BAD_SIZE. */
    int64_t (*appearance_size)(int64_t genes, int64_t cells);
    /* Make a uniform array, in a state of the size for these `genes` and `cells`. */
    fastiea_status (*appearance_reset)(int64_t *state, int64_t state_size, const int64_t *alleles,
                                       int64_t genes, int64_t cells, double alpha);
    /* In these four, `cells` and the sample are `rows` chromosomes of `genes` alleles each. */
    fastiea_status (*appearance_update)(int64_t *state, int64_t state_size, const int64_t *cells,
                                        int64_t rows);
    fastiea_status (*appearance_sample)(const int64_t *state, int64_t state_size, int64_t *out,
                                        int64_t rows, fastiea_rng *rng);
    fastiea_status (*appearance_log_probability)(const int64_t *state, int64_t state_size,
                                                 const int64_t *cells, int64_t rows, double *out);
    fastiea_status (*appearance_mutate)(const int64_t *state, int64_t state_size, int64_t *cells,
                                        int64_t rows, double mu, double uniform, fastiea_rng *rng);
} fastiea_api;

/* In libfastiea: start Python if need be, and return the table. Pass FASTIEA_VERSION. On failure,
 * or if the library is older than that version, it says why on stderr and returns NULL. */
const fastiea_api *fastiea_get_api(int64_t version);

#ifdef __cplusplus
}
#endif

#endif
