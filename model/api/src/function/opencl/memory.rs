//! Buffers, images and pipes.

group!(Memory {
    Scenarios {
        clCreateBuffer(CONTEXT, MemoryFlags, BufferSize, optional(HostPointer), CodeOut) -> Pointer
            as CreateBuffer: Create(Buffer), slot(14, V1_1), also [Host, HostBytes];
        clCreateSubBuffer(BUFFER, SubBufferFlags, BY_REGION, SubBufferRegion, CodeOut) -> Pointer
            as CreateSubBuffer: Create(SubBuffer), slot(82, V1_1), also [Bytes];
        clCreateImage(
            CONTEXT, ImageFlags, ImageFormat, optional(ImageDescription), ImagePointer, CodeOut
        ) -> Pointer as CreateImage: Create(Image), slot(96, V1_2);
        clRetainMemObject(MEMORY) as RetainMemObject: Retain, slot(17, V1_1);
        clReleaseMemObject(MEMORY) as ReleaseMemObject: Release, slot(18, V1_1);
        clGetMemObjectInfo(MEMORY, Query, Room, Answer, SizeOut)
            as GetMemObjectInfo: Query, slot(20, V1_1);
        clSetMemObjectDestructorCallback(MEMORY, ON_DELETION, UserData)
            as SetMemObjectDestructorCallback: SetDestructor, slot(83, V1_1);
    }
    Programs {
        clCreateBufferWithProperties(
            CONTEXT, Properties, MemoryFlags, BufferSize, optional(HostPointer), CodeOut
        ) -> Pointer as CreateBufferWithProperties: Create(Buffer), slot(146, V3_0);
        clCreateBufferWithPropertiesINTEL(
            CONTEXT, Properties, MemoryFlags, BufferSize, optional(HostPointer), CodeOut
        ) -> Pointer as CreateBufferWithPropertiesIntel: Create(Buffer),
            extension("cl_intel_create_buffer_with_properties");
        clSetContentSizeBufferPoCL(BUFFER, TARGET)
            as SetContentSizeBufferPocl: Use + Untracked, extension("cl_pocl_content_size");

        clCreateImageWithProperties(
            CONTEXT, Properties, ImageFlags, ImageFormat, optional(ImageDescription), ImagePointer,
            CodeOut
        ) -> Pointer as CreateImageWithProperties: Create(Image), slot(147, V3_0);
        clCreateImage2D(CONTEXT, ImageFlags, ImageFormat, Size, Size, Pitch, ImagePointer, CodeOut)
            -> Pointer as CreateImage2D: Create(Image), slot(15, V1_1);
        clCreateImage3D(
            CONTEXT, ImageFlags, ImageFormat, Size, Size, Size, Pitch, Pitch, ImagePointer, CodeOut
        ) -> Pointer as CreateImage3D: Create(Image), slot(16, V1_1);
        clGetImageInfo(MEMORY, OtherQuery, Room, OtherAnswer, SizeOut)
            as GetImageInfo: Use, slot(21, V1_1);

        clCreatePipe(CONTEXT, Flags, Size, Size, Properties, CodeOut) -> Pointer
            as CreatePipe: Create(Buffer), slot(124, V2_0);
        // It makes no pipe when it is only asked for a size.
        clCreatePipeINTEL(CONTEXT, Flags, Size, Size, Properties, Other, SizeOut, CodeOut)
            -> Pointer as CreatePipeIntel: Create(Buffer) + Several, INTEL_RUNTIME;
        clGetPipeInfo(MEMORY, OtherQuery, Room, OtherAnswer, SizeOut)
            as GetPipeInfo: Use, slot(125, V2_0);
    }
});
