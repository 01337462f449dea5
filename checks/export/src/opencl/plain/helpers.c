//:
#define _DEFAULT_SOURCE //? usleep
#define CL_TARGET_OPENCL_VERSION $target
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS //? clEnqueueMarker|clEnqueueBarrier|clEnqueueWaitForEvents
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS //? $after_1_2 clCreateCommandQueue|clCreateSampler|clEnqueueTask
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS //? clSetProgramReleaseCallback
#include <CL/cl.h>
#include <malloc.h>
#include <pthread.h> //? pthread_t
#include <signal.h>
#include <stdio.h>
#include <string.h> //? strcmp|strncmp
#include <unistd.h>
#pragma GCC diagnostic ignored "-Wunused-parameter" //? $callbacks

//+
//: Callback on_event on_error on_svm_free on_program on_context on_memory on_native_kernel
typedef struct { $members } Callback;
//: garbage
static cl_ulong garbage[8192];
//: long_spins
static const size_t long_spins = $spins; /* The global offset is how often a kernel spins. */
