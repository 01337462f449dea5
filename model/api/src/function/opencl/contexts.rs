//! Contexts, and samplers, which hold nothing but their context.

group!(Contexts {
    Scenarios {
        clCreateContext(CONTEXT_PROPERTIES, Count, optional(DEVICES), ON_ERROR, UserData, CodeOut)
            -> Pointer as CreateContext: Create(Context), slot(4, V1_1);
        clCreateContextFromType(CONTEXT_PROPERTIES, ANY_DEVICE, ON_ERROR, UserData, CodeOut)
            -> Pointer as CreateContextFromType: Create(Context), slot(5, V1_1);
        clRetainContext(CONTEXT) as RetainContext: Retain, slot(6, V1_1);
        clReleaseContext(CONTEXT) as ReleaseContext: Release, slot(7, V1_1);
        clGetContextInfo(CONTEXT, Query, Room, Answer, SizeOut)
            as GetContextInfo: Query, slot(8, V1_1);
        clSetContextDestructorCallback(CONTEXT, ON_DELETION, UserData)
            as SetContextDestructorCallback: SetDestructor, slot(148, V3_0);

        clCreateSampler(CONTEXT, Flags, ADDRESSING_MODE, FILTER_MODE, CodeOut) -> Pointer
            as CreateSampler: Create(Sampler), slot(22, V1_1);
        clRetainSampler(SAMPLER) as RetainSampler: Retain, slot(23, V1_1);
        clReleaseSampler(SAMPLER) as ReleaseSampler: Release, slot(24, V1_1);
        clGetSamplerInfo(SAMPLER, Query, Room, Answer, SizeOut)
            as GetSamplerInfo: Query, slot(25, V1_1);
    }
    Programs {
        clCreateSamplerWithProperties(CONTEXT, Properties, CodeOut) -> Pointer
            as CreateSamplerWithProperties: Create(Sampler), slot(133, V2_0);
        clGetSupportedImageFormats(CONTEXT, Flags, Flags, Room, Other, CountOut)
            as GetSupportedImageFormats: Use, slot(19, V1_1);
    }
});
