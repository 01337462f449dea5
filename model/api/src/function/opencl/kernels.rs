//! Kernels, and the commands that run them.

group!(Kernels {
    Scenarios {
        clCreateKernel(PROGRAM, Name, CodeOut) -> Pointer
            as CreateKernel: Create(Kernel), slot(34, V1_1), also [Parameters];
        clCloneKernel(KERNEL, CodeOut) -> Pointer
            as CloneKernel: Create(Kernel) + Clones, slot(137, V2_1);
        clRetainKernel(KERNEL) as RetainKernel: Retain, slot(36, V1_1);
        clReleaseKernel(KERNEL) as ReleaseKernel: Release, slot(37, V1_1);
        clGetKernelInfo(KERNEL, Query, Room, Answer, SizeOut)
            as GetKernelInfo: Query, slot(39, V1_1);
        clSetKernelArg(KERNEL, INDEX, ValueSize, ArgumentValue)
            as SetKernelArg: SetArgument, slot(38, V1_1), also [Access];

        clEnqueueNDRangeKernel(
            QUEUE, KERNEL, ONE, WorkOffset, WorkSize, Sizes, Count, AFTER, EventOut
        ) as EnqueueNDRangeKernel: Enqueue + Launches, slot(59, V1_1), also [Long];
        clEnqueueTask(QUEUE, KERNEL, Count, AFTER, EventOut)
            as EnqueueTask: Enqueue + Launches, slot(60, V1_1);
        clEnqueueNativeKernel(
            QUEUE, NativeFunction, NativeBlock, NativeBlockSize, Count, optional(MEMORIES),
            NativePlaces, Count, AFTER, EventOut
        ) as EnqueueNativeKernel: Enqueue, slot(61, V1_1);
    }
    Programs {
        clCreateKernelsInProgram(PROGRAM, Room, Products, CountOut)
            as CreateKernelsInProgram: Create(Kernel) + Several, slot(35, V1_1);
        // The address stands for a buffer that the trace cannot name.
        clSetKernelArgDevicePointerEXT(KERNEL, INDEX, Other)
            as SetKernelArgDevicePointerExt: Use + Untracked,
            extension("cl_ext_buffer_device_address");

        clGetKernelArgInfo(KERNEL, Offset, OtherQuery, Room, OtherAnswer, SizeOut)
            as GetKernelArgInfo: Use, slot(101, V1_2);
        clGetKernelWorkGroupInfo(KERNEL, optional(DEVICE), OtherQuery, Room, OtherAnswer, SizeOut)
            as GetKernelWorkGroupInfo: Use, slot(40, V1_1);
        clGetKernelSubGroupInfo(
            KERNEL, optional(DEVICE), OtherQuery, Size, Other, Room, OtherAnswer, SizeOut
        ) as GetKernelSubGroupInfo: Use, slot(142, V2_1);
        clGetKernelSubGroupInfoKHR(
            KERNEL, optional(DEVICE), OtherQuery, Size, Other, Room, OtherAnswer, SizeOut
        ) as GetKernelSubGroupInfoKhr: Use, slot(136, V2_0);
        clGetKernelSuggestedLocalWorkSize(QUEUE, KERNEL, ONE, WorkOffset, WorkSize, Sizes)
            as GetKernelSuggestedLocalWorkSize: Use, slot(149, V3_1);
        clGetKernelSuggestedLocalWorkSizeKHR(QUEUE, KERNEL, ONE, WorkOffset, WorkSize, Sizes)
            as GetKernelSuggestedLocalWorkSizeKhr: Use,
            extension("cl_khr_suggested_local_work_size");
        clGetKernelMaxConcurrentWorkGroupCountINTEL(QUEUE, KERNEL, ONE, WorkOffset, Sizes, SizeOut)
            as GetKernelMaxConcurrentWorkGroupCountIntel: Use,
            extension("cl_intel_concurrent_dispatch");
    }
});
