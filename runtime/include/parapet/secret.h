/* Marks secrets in CUDA and OpenCL kernels (docs/secrets.md). To compilers other than Clang, the marks are nothing. */
#ifndef PARAPET_SECRET_H
#define PARAPET_SECRET_H

#if defined(__clang__) && !defined(__PARAPET_NO_SECRETS__)

/* Goes in front of a parameter, a variable or a member. For a pointer, it is the data that is secret. */
#define PARAPET_SECRET __attribute__((annotate("parapet.secret")))

/* The same scalar, but public. The comma lets it be a bit-field. */
#define PARAPET_DECLASSIFY(...)                                                                              \
  __extension__({                                                                                            \
    __attribute__((annotate("parapet.declassify"))) __auto_type parapet_public_ = ((void)0, (__VA_ARGS__));  \
    parapet_public_;                                                                                         \
  })

#else

#define PARAPET_SECRET
#define PARAPET_DECLASSIFY(...) (__VA_ARGS__)

#endif

#endif
