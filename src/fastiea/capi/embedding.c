/* Starts the Python that built this library. cffi alone would start the base interpreter, which
 * does not see a virtual environment's packages. The build defines the three strings. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "fastiea.h"

static const fastiea_api *fastiea_python_table(int64_t version);

static int python_is_running;

static void start_python(void)
{
    /* Extension modules look up Python's symbols globally, even if we were loaded locally. */
    if (!Py_IsInitialized() && !dlopen(FASTIEA_LIBPYTHON, RTLD_NOW | RTLD_GLOBAL)) {
        fprintf(stderr, "fastiea: %s\n", dlerror());
        return;
    }
    if (!Py_IsInitialized()) {
        PyPreConfig preconfig;
        PyPreConfig_InitIsolatedConfig(&preconfig); /* leaves the host's locale alone */
        preconfig.utf8_mode = 1;
        PyConfig config;
        PyConfig_InitIsolatedConfig(&config); /* leaves the host's signal handlers alone */
        config.isolated = 0;
        config.user_site_directory = 1;
        PyStatus status = Py_PreInitialize(&preconfig);
        if (!PyStatus_Exception(status))
            status = PyConfig_SetBytesString(&config, &config.program_name, FASTIEA_PYTHON);
        if (!PyStatus_Exception(status))
            status = Py_InitializeFromConfig(&config);
        PyConfig_Clear(&config);
        if (PyStatus_Exception(status)) {
            fprintf(stderr, "fastiea: cannot start %s: %s\n", FASTIEA_PYTHON, status.err_msg);
            return;
        }
        PyRun_SimpleString(FASTIEA_SET_PATH); /* the PYTHONPATH of the build */
        PyEval_SaveThread();
    }
    python_is_running = 1;
}

const fastiea_api *fastiea_get_api(int64_t version)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_python);
    return python_is_running ? fastiea_python_table(version) : NULL;
}
