/* OneMax with fitness-proportional selection, 200 generations of 50 strings of 100 bits. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fastiea.h"

enum { ROWS = 50, LENGTH = 100, WIDTH = (LENGTH + 63) / 64 };

int main(void)
{
    const fastiea_api *fi = fastiea_get_api(FASTIEA_VERSION);
    if (!fi)
        return 1;

    uint64_t parents[ROWS * WIDTH], children[ROWS * WIDTH];
    int64_t ones[ROWS], work[2 * ROWS];
    double weights[ROWS];
    fastiea_rng rng;
    fi->seed(1, &rng);
    fi->randomise(parents, ROWS, LENGTH, &rng);

    for (int generation = 0; generation < 200; generation++) {
        fi->count(parents, ROWS, LENGTH, ones);
        for (int k = 0; k < ROWS; k++)
            weights[k] = ones[k] * ones[k] * ones[k] * ones[k];
        fastiea_status status = fi->reproduce(parents, ROWS, LENGTH, weights, work, 0.5, 0.002,
                                              children, ROWS, &rng);
        if (status != FASTIEA_OK)
            return 1;
        memcpy(parents, children, sizeof parents);
    }
    for (int k = 0; k < ROWS * WIDTH; k++)
        printf("%" PRIu64 "\n", parents[k]);
    return 0;
}
