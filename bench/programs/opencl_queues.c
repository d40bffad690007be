// `opencl_queues KIND N` makes N launches: each in a queue of its own, or all in one queue that is out of order, with a
// marker after each.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>

static const char *source = "kernel void increment(global int *word) { atomic_inc(word); }";

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  const int separate = strcmp(argv[1], "queues") == 0;
  const long count = strtol(argv[2], NULL, 10);

  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);

  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, "", NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "increment", NULL);

  cl_int total = 0;
  cl_mem word = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof total, &total, NULL);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void *)&word);

  cl_command_queue *queues = (cl_command_queue *)calloc(count, sizeof *queues);
  const cl_command_queue_properties order = separate ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  for (long i = 0; i < count; ++i) {
    if (separate || i == 0)
      queues[i] = clCreateCommandQueue(context, device, order, NULL);
    else
      queues[i] = queues[0];

    clEnqueueTask(queues[i], kernel, 0, NULL, NULL);
    if (!separate) clEnqueueMarkerWithWaitList(queues[i], 0, NULL, NULL);
  }
  for (long i = 0; i < count; ++i) clFinish(queues[i]);

  clEnqueueReadBuffer(queues[0], word, CL_TRUE, 0, sizeof total, &total, 0, NULL, NULL);
  free((void *)queues);
  return total != count;
}
