/* Named ranges for Nsight Systems. They do nothing in a build without CUDA. */
#ifndef FS_TRACE_H
#define FS_TRACE_H

void fs_trace_begin(const char *stage);
void fs_trace_end(void);

#endif
