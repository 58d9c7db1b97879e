/** @file
 * The C interface.
 *
 * @mainpage Halo exchange
 * A plan lists which regions of a source buffer go to which ranks, and which regions of a target
 * buffer are filled by which. It is made once and run at every time step. Either buffer may be in
 * a device's memory. See halo.h.
 */
#ifndef HALO_H
#define HALO_H

#if !defined(OMPI_SKIP_MPICXX) && defined(__cplusplus)
#define OMPI_SKIP_MPICXX 1 /* Leaves out Open MPI's deprecated C++ bindings. */
#endif
#include <mpi.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What a call came to. */
typedef enum halo_status {
  HALO_SUCCESS,      /**< It worked. */
  HALO_BAD_REGION,   /**< The region is empty, its rows overlap, or it exceeds 2 GiB. */
  HALO_COPY_FAILED,  /**< A function of a halo_memory failed. */
  HALO_MPI_FAILED,   /**< MPI failed, or a message wasn't the size of its region. */
  HALO_OUT_OF_MEMORY /**< Host memory ran out. */
} halo_status;

/** Equally spaced rows of bytes in a buffer. */
typedef struct halo_region {
  size_t offset; /**< From the start of the buffer to the first row. */
  size_t width;  /**< Bytes in a row. */
  size_t rows;   /**< Number of rows. */
  size_t stride; /**< From the start of one row to the start of the next. */
} halo_region;

/** How to reach memory that MPI can't address. Both functions return 0 on success. */
typedef struct halo_memory {
  void* context; /**< Passed to both functions. */
  /** Copies a region of @p buffer to @p packed on the host, with no gaps between its rows. */
  int (*read)(void* context, const void* buffer, halo_region region, void* packed);
  /** Copies @p packed into a region of @p buffer. */
  int (*write)(void* context, void* buffer, halo_region region, const void* packed);
} halo_memory;

/** The messages of one exchange. */
typedef struct halo_plan halo_plan;

/** Makes an empty plan. Every rank of @p comm must call it.
 * @param comm The ranks that take part.
 * @param source How to read the source buffer; NULL hands its address straight to MPI.
 * @param target How to write the target buffer; NULL likewise.
 * @param[out] plan The plan, to be freed with halo_destroy().
 */
halo_status halo_create(MPI_Comm comm, const halo_memory* source, const halo_memory* target,
                        halo_plan** plan);

/** Adds a @p region of the source buffer that goes to @p rank, which may be this one. */
halo_status halo_add_send(halo_plan* plan, halo_region region, int rank, int tag);

/** Adds a @p region of the target buffer that the message with @p tag from @p rank fills. */
halo_status halo_add_receive(halo_plan* plan, halo_region region, int rank, int tag);

/** Sends and receives every region, and returns when all are done.
 * The two buffers may be the same one. After a failure, other ranks may be left waiting.
 */
halo_status halo_exchange(halo_plan* plan, const void* source, void* target);

/** Frees a plan. Every rank must call it. */
void halo_destroy(halo_plan* plan);

struct _cl_command_queue;

/** OpenCL memory, whose buffers are `cl_mem` handles. Only the library `chalo_ocl` has it. */
halo_memory halo_opencl_memory(struct _cl_command_queue* queue);

#ifdef __cplusplus
}
#endif
#endif
