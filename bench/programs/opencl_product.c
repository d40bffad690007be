// A plain matrix product, as an OpenCL client that runs on any platform.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

enum { n = 256 };

static const char *source = "kernel void product(global const float *a, global float *c, int n) {\n"
                            "  int column = get_global_id(0), row = get_global_id(1);\n"
                            "  float sum = 0;\n"
                            "  for (int k = 0; k < n; ++k) sum += a[row * n + k] * a[k * n + column];\n"
                            "  c[row * n + column] = sum;\n"
                            "}\n";
static float a[n][n], c[n][n];

int main(void) {
  for (int i = 0; i < n * n; ++i) a[i / n][i % n] = (float)(i % 7);

  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return 2;

  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, "", NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "product", NULL);

  cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof a, a, NULL);
  cl_mem out = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof c, NULL, NULL);
  const int size = n;
  clSetKernelArg(kernel, 0, sizeof(cl_mem), &in);
  clSetKernelArg(kernel, 1, sizeof(cl_mem), &out);
  clSetKernelArg(kernel, 2, sizeof size, &size);

  const size_t all[2] = {n, n};
  const size_t group[2] = {16, 16};
  clEnqueueNDRangeKernel(queue, kernel, 2, NULL, all, group, 0, NULL, NULL);
  clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof c, c, 0, NULL, NULL);

  // Only the diagonal is checked.
  int wrong = 0;
  for (int i = 0; i < n; ++i) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[i][k] * a[k][i];
    wrong += sum != c[i][i];
  }
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
