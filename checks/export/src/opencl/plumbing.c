/* ---- Plumbing: OpenCL ---- */

static void hold_api(void) {}

static void let_go_of_api(int code) {
    if (code == CL_OUT_OF_HOST_MEMORY || code == CL_OUT_OF_RESOURCES || code == CL_MEM_OBJECT_ALLOCATION_FAILURE)
        give_up(NO_ANSWER, "no answer, since the driver ran out of resources in", record->statements[own_slot]);
}

/* The one argument, if given, is part of the platform's name. */
static const char *nth_target(int argc, char **argv, int n) { return n ? NULL : argc > 1 ? argv[1] : ""; }

static void set_up(const char *wanted) {
    cl_platform_id all[16];
    cl_uint count = 0;
    char name[1024] = "";
    setenv("RUSTICL_ENABLE", "llvmpipe", 0); /* Otherwise rusticl shows no device at all. */
    clGetPlatformIDs(16, all, &count);
    for (cl_uint n = FIRST_PLATFORM, devices = 0; n < count && n < 16 && !device; n++) {
        clGetPlatformInfo(platform = all[n], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (strcasestr(name, wanted) && !clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &devices) && devices)
            device = nth_device(DEVICE);
    }
    require(device != NULL, *wanted ? "a platform of that name, with a device" : "a platform with a device");
    char device_name[1024] = "";
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name, device_name, NULL);
    if (seed == 0) printf("On %s, %s:\n", name, device_name);
    record->is_accelerator = !(device_has(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU);
    check_features();
}

static void clean_up(void) {}

/* The lower of the platform's and the device's, as 12 for 1.2. */
int version(void) {
    char texts[2][1024] = {""};
    int lowest = 99, major, minor;
    clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof texts[0], texts[0], NULL);
    clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof texts[1], texts[1], NULL);
    for (int n = 0; n < 2; n++)
        if (sscanf(texts[n], "OpenCL %d.%d", &major, &minor) == 2 && 10 * major + minor < lowest)
            lowest = 10 * major + minor;
    return lowest;
}

cl_ulong device_has(cl_device_info feature) {
    union { cl_ulong wide; cl_uint narrow; } answer = {0};
    size_t size = 0;
    if (clGetDeviceInfo(device, feature, sizeof answer, &answer, &size)) return 0;
    return size == sizeof answer.narrow ? answer.narrow : answer.wide;
}

cl_device_id nth_device(cl_uint n) {
    cl_device_id all[64];
    cl_uint count = 0;
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 64, all, &count);
    require(n < count, "another device");
    return all[n];
}

const size_t *long_launch(const size_t *spins) {
    record->has_long_kernel = 1;
    return spins;
}

void note_compiler(void) { record->compiles = 1; }

int nap(void) { return usleep(1000), 1; }

void *calling(int mark, void (*body)(void)) {
    bodies[mark] = body;
    record->marks[mark].is_expected = 1;
    return &record->marks[mark];
}

void *passed_to(int mark) { return record->marks[mark].handle; }

static void on_anything(void *object, void *user_data) {
    Mark *marked = (Mark *)user_data;
    marked->handle = object, marked->thread = pthread_self();
    int mark = (int)(marked - record->marks);
    end_callback(mark, begin_callback(mark), bodies[mark]);
}

void CL_CALLBACK on_memory(cl_mem memory, void *mark) { on_anything(memory, mark); }
void CL_CALLBACK on_context(cl_context context, void *mark) { on_anything(context, mark); }
void CL_CALLBACK on_program(cl_program program, void *mark) { on_anything(program, mark); }
void CL_CALLBACK on_native_kernel(void *block) { on_anything(NULL, *(void **)block); }

void CL_CALLBACK on_error(const char *message, const void *details, size_t size, void *mark) {
    (void)message, (void)details, (void)size;
    if (!mark) fputs("The error callback was passed NULL in place of its user data.\n", stderr), abort();
    on_anything(NULL, mark);
}

void CL_CALLBACK on_svm_free(cl_command_queue queue, cl_uint count, void *pointers[], void *mark) {
    (void)count, (void)pointers;
    on_anything(queue, mark);
}

void CL_CALLBACK on_event(cl_event event, cl_int status, void *mark) {
    ((Mark *)mark)->code = status, ((Mark *)mark)->details.has_status = 1;
    on_anything(event, mark);
}

void note_queue_thread(int mark, cl_command_queue queue) {
    pthread_t *thread = &record->marks[mark].thread;
    require(!clGetCommandQueueInfo(queue, 0x403E, sizeof *thread, thread, NULL), "CL_QUEUE_THREAD_HANDLE_AMD");
}

/* The call that made the object may not have returned, if the run broke off. */
Truth has_handle_of(int mark, int maker) {
    void *made = record->marks[maker].handle;
    return both(has_result(mark), made ? truth(record->marks[mark].handle == made) : UNKNOWN);
}

Truth has_null(int mark) { return both(has_result(mark), truth(!record->marks[mark].handle)); }

Truth ran_on_queue(int mark, int queue) {
    return both(ran(mark), truth(pthread_equal(record->marks[mark].thread, record->marks[queue].thread)));
}

static void describe(const Mark *marked) {
    if (marked->details.has_status) printf(", was passed status %d", marked->code);
    if (marked->handle) printf(", with handle %p", marked->handle);
}
