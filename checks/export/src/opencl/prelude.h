Truth has_handle_of(int mark, int maker), has_null(int mark), ran_on_queue(int mark, int queue);
void CL_CALLBACK on_event(cl_event event, cl_int status, void *mark);
void CL_CALLBACK on_memory(cl_mem memory, void *mark);
void CL_CALLBACK on_context(cl_context context, void *mark);
void CL_CALLBACK on_program(cl_program program, void *mark);
void CL_CALLBACK on_error(const char *message, const void *details, size_t size, void *mark);
void CL_CALLBACK on_svm_free(cl_command_queue queue, cl_uint count, void *pointers[], void *mark);
void CL_CALLBACK on_native_kernel(void *block);
void *calling(int mark, void (*body)(void)); /* The user data that makes those run `body`. */
void *passed_to(int mark), note_queue_thread(int mark, cl_command_queue queue);
const size_t *long_launch(const size_t *spins);
cl_device_id nth_device(cl_uint n);
cl_ulong device_has(cl_device_info feature);
int version(void), nap(void);
void note_compiler(void);

cl_platform_id platform;
cl_device_id device;

#define IS_ERROR(status) ((status) < 0)
typedef struct { int has_status; } Details;
