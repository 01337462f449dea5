//! Shared virtual memory.

group!(Svm {
    Scenarios {
        clSVMAlloc(CONTEXT, SvmFlags, SvmSize, Alignment) -> Pointer
            as SvmAlloc: Create(Svm), slot(126, V2_0);
        clSVMFree(CONTEXT, SVM) -> Nothing as SvmFree: SvmFree, slot(127, V2_0);
        clEnqueueSVMFree(QUEUE, Count, POINTERS, ON_FREE, UserData, Count, AFTER, EventOut)
            as EnqueueSvmFree: Enqueue + Frees, slot(128, V2_0);

        clSetKernelArgSVMPointer(KERNEL, INDEX, IN_SVM)
            as SetKernelArgSvmPointer: SetArgument, slot(134, V2_0), also [Access];
        clSetKernelExecInfo(KERNEL, ExecInfoName, ValueSize, ExecInfo)
            as SetKernelExecInfo: SetArgument, slot(135, V2_0), also [Access];

        clEnqueueSVMMemFill(
            QUEUE, writes(IN_SVM), Pattern, PatternSize, Size, Count, AFTER, EventOut
        ) as EnqueueSvmMemFill: Enqueue, slot(130, V2_0), also [Long, Bytes];
        clEnqueueSVMMemcpy(
            QUEUE, Blocking, writes(NthPointer(0)), reads(NthPointer(1)), Size,
            Count, AFTER, EventOut
        ) as EnqueueSvmMemcpy: Enqueue, slot(129, V2_0), also [Bytes, TargetBytes];
        clEnqueueSVMMap(QUEUE, Blocking, MapFlags, reads(MAPPED_SVM), Size, Count, AFTER, EventOut)
            as EnqueueSvmMap: Enqueue, slot(131, V2_0), also [Bytes, Access];
        clEnqueueSVMUnmap(QUEUE, MAPPED_SVM, Count, AFTER, EventOut)
            as EnqueueSvmUnmap: Enqueue, slot(132, V2_0), also [Bytes];
        clEnqueueSVMMigrateMem(QUEUE, Count, REGIONS, Sizes, Flags, Count, AFTER, EventOut)
            as EnqueueSvmMigrateMem: Enqueue, slot(139, V2_1);
    }
    Programs {
        clEnqueueSVMMemcpyRectPOCL(
            QUEUE, Blocking, writes(NthPointer(0)), reads(NthPointer(1)), TargetOrigin, Origin,
            Region, Pitch, Pitch, Pitch, Pitch, Count, AFTER, EventOut
        ) as EnqueueSvmMemcpyRectPocl: Enqueue, extension("cl_pocl_svm_rect");
        clEnqueueSVMMemFillRectPOCL(
            QUEUE, writes(NthPointer(0)), Origin, Region, Pitch, Pitch, Pattern, PatternSize, Size,
            Count, AFTER, EventOut
        ) as EnqueueSvmMemFillRectPocl: Enqueue, extension("cl_pocl_svm_rect");
    }
});
