//! Intel's unified shared memory. To the model, an allocation is SVM.

group!(Usm {
    Programs {
        clHostMemAllocINTEL(CONTEXT, Properties, SvmSize, Alignment, CodeOut) -> Pointer
            as HostMemAllocIntel: Create(Svm), USM;
        clDeviceMemAllocINTEL(CONTEXT, DEVICE, Properties, SvmSize, Alignment, CodeOut) -> Pointer
            as DeviceMemAllocIntel: Create(Svm), USM;
        clSharedMemAllocINTEL(CONTEXT, optional(DEVICE), Properties, SvmSize, Alignment, CodeOut)
            -> Pointer as SharedMemAllocIntel: Create(Svm), USM;
        clMemFreeINTEL(CONTEXT, SVM) as MemFreeIntel: SvmFree, USM;
        clMemBlockingFreeINTEL(CONTEXT, SVM) as MemBlockingFreeIntel: SvmFree + Blocks, USM;
        clGetMemAllocInfoINTEL(CONTEXT, Other, OtherQuery, Room, OtherAnswer, SizeOut)
            as GetMemAllocInfoIntel: Use, USM;
        clSetKernelArgMemPointerINTEL(KERNEL, INDEX, AnyPointer)
            as SetKernelArgMemPointerIntel: SetArgument, USM;

        clEnqueueMemFillINTEL(
            QUEUE, writes(NthPointer(0)), Pattern, PatternSize, Size, Count, AFTER, EventOut
        ) as EnqueueMemFillIntel: Enqueue, USM;
        clEnqueueMemsetINTEL(QUEUE, writes(NthPointer(0)), Pattern, Size, Count, AFTER, EventOut)
            as EnqueueMemsetIntel: Enqueue, USM;
        clEnqueueMemcpyINTEL(
            QUEUE, Blocking, writes(NthPointer(0)), reads(NthPointer(1)), Size,
            Count, AFTER, EventOut
        ) as EnqueueMemcpyIntel: Enqueue, USM;
        clEnqueueMigrateMemINTEL(QUEUE, NthPointer(0), Size, Flags, Count, AFTER, EventOut)
            as EnqueueMigrateMemIntel: Enqueue, USM;
        clEnqueueMemAdviseINTEL(QUEUE, NthPointer(0), Size, Flags, Count, AFTER, EventOut)
            as EnqueueMemAdviseIntel: Enqueue, USM;
    }
});
