//! Objects that are shared with OpenGL and EGL.

group!(Sharing {
    Programs {
        clGetGLContextInfoKHR(CONTEXT_PROPERTIES, OtherQuery, Room, OtherAnswer, SizeOut)
            as GetGlContextInfoKhr: Use, slot(74, V1_1);
        clCreateFromGLBuffer(CONTEXT, Flags, Foreign, CodeOut) -> Pointer
            as CreateFromGlBuffer: Create(Buffer), slot(66, V1_1);
        clCreateFromGLTexture(CONTEXT, Flags, Flags, Offset, Foreign, CodeOut) -> Pointer
            as CreateFromGlTexture: Create(Image), slot(108, V1_2);
        clCreateFromGLTexture2D(CONTEXT, Flags, Flags, Offset, Foreign, CodeOut) -> Pointer
            as CreateFromGlTexture2D: Create(Image), slot(67, V1_1);
        clCreateFromGLTexture3D(CONTEXT, Flags, Flags, Offset, Foreign, CodeOut) -> Pointer
            as CreateFromGlTexture3D: Create(Image), slot(68, V1_1);
        clCreateFromGLRenderbuffer(CONTEXT, Flags, Foreign, CodeOut) -> Pointer
            as CreateFromGlRenderbuffer: Create(Image), slot(69, V1_1);
        clGetGLObjectInfo(MEMORY, Other, Other) as GetGlObjectInfo: Use, slot(70, V1_1);
        clGetGLTextureInfo(MEMORY, OtherQuery, Room, OtherAnswer, SizeOut)
            as GetGlTextureInfo: Use, slot(71, V1_1);
        clEnqueueAcquireGLObjects(QUEUE, Count, MEMORIES, Count, AFTER, EventOut)
            as EnqueueAcquireGlObjects: Enqueue, slot(72, V1_1);
        clEnqueueReleaseGLObjects(QUEUE, Count, MEMORIES, Count, AFTER, EventOut)
            as EnqueueReleaseGlObjects: Enqueue, slot(73, V1_1);
        clCreateEventFromGLsyncKHR(CONTEXT, Foreign, CodeOut) -> Pointer
            as CreateEventFromGlsyncKhr: Use, slot(92, V1_1);

        clCreateFromEGLImageKHR(CONTEXT, Foreign, Foreign, Flags, Properties, CodeOut) -> Pointer
            as CreateFromEglImageKhr: Create(Image), slot(119, V1_1);
        clEnqueueAcquireEGLObjectsKHR(QUEUE, Count, MEMORIES, Count, AFTER, EventOut)
            as EnqueueAcquireEglObjectsKhr: Enqueue, slot(120, V1_1);
        clEnqueueReleaseEGLObjectsKHR(QUEUE, Count, MEMORIES, Count, AFTER, EventOut)
            as EnqueueReleaseEglObjectsKhr: Enqueue, slot(121, V1_1);
        clCreateEventFromEGLSyncKHR(CONTEXT, Foreign, Foreign, CodeOut) -> Pointer
            as CreateEventFromEglSyncKhr: Use, slot(122, V1_1);
    }
});
