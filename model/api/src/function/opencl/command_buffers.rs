//! Command buffers: commands that are recorded once and then enqueued as one.

group!(CommandBuffers {
    Programs {
        clCreateCommandBufferKHR(Count, Queues, Properties, CodeOut) -> Pointer
            as CreateCommandBufferKhr: Create(CommandBuffer), COMMAND_BUFFERS;
        clRetainCommandBufferKHR(COMMANDS) as RetainCommandBufferKhr: Retain, COMMAND_BUFFERS;
        clReleaseCommandBufferKHR(COMMANDS) as ReleaseCommandBufferKhr: Release, COMMAND_BUFFERS;
        clFinalizeCommandBufferKHR(COMMANDS) as FinalizeCommandBufferKhr: Use, COMMAND_BUFFERS;
        clGetCommandBufferInfoKHR(COMMANDS, OtherQuery, Room, OtherAnswer, SizeOut)
            as GetCommandBufferInfoKhr: Use, COMMAND_BUFFERS;
        // With no queue, it runs on the one that the buffer was created for.
        clEnqueueCommandBufferKHR(Count, optional(Queues), COMMANDS, Count, AFTER, EventOut)
            as EnqueueCommandBufferKhr: Enqueue, COMMAND_BUFFERS;

        // These two take the objects that they bring in inside structures, which are not read.
        clRemapCommandBufferKHR(COMMANDS, Flags, Size, Other, Size, Other, Other, CodeOut)
            -> Pointer as RemapCommandBufferKhr: Use + Untracked, COMMAND_BUFFERS;
        clUpdateMutableCommandsKHR(COMMANDS, Size, Other, Other)
            as UpdateMutableCommandsKhr: Use + Untracked, COMMAND_BUFFERS;
        clGetMutableCommandInfoKHR(Other, OtherQuery, Room, OtherAnswer, SizeOut)
            as GetMutableCommandInfoKhr: Use, COMMAND_BUFFERS;

        // The last four arguments of each order the commands within their buffer.
        clCommandBarrierWithWaitListKHR(
            COMMANDS, optional(QUEUE), Properties, Size, Other, Other, Other
        ) as CommandBarrierWithWaitListKhr: Record, COMMAND_BUFFERS;
        clCommandNDRangeKernelKHR(
            COMMANDS, optional(QUEUE), Properties, KERNEL, ONE, WorkOffset, WorkSize, Sizes,
            Size, Other, Other, Other
        ) as CommandNDRangeKernelKhr: Record + Launches, COMMAND_BUFFERS;
        clCommandCopyBufferKHR(
            COMMANDS, optional(QUEUE), Properties, reads(BUFFER), writes(TARGET), Offset,
            TargetOffset, Size, Size, Other, Other, Other
        ) as CommandCopyBufferKhr: Record, COMMAND_BUFFERS;
        clCommandCopyBufferRectKHR(
            COMMANDS, optional(QUEUE), Properties, reads(BUFFER), writes(TARGET), Origin,
            TargetOrigin, Region, Pitch, Pitch, Pitch, Pitch, Size, Other, Other, Other
        ) as CommandCopyBufferRectKhr: Record, COMMAND_BUFFERS;
        clCommandCopyBufferToImageKHR(
            COMMANDS, optional(QUEUE), Properties, reads(BUFFER), writes(IMAGE), Offset, Origin,
            Region, Size, Other, Other, Other
        ) as CommandCopyBufferToImageKhr: Record, COMMAND_BUFFERS;
        clCommandCopyImageKHR(
            COMMANDS, optional(QUEUE), Properties, reads(NthImage(0)), writes(NthImage(1)), Origin,
            TargetOrigin, Region, Size, Other, Other, Other
        ) as CommandCopyImageKhr: Record, COMMAND_BUFFERS;
        clCommandCopyImageToBufferKHR(
            COMMANDS, optional(QUEUE), Properties, reads(IMAGE), writes(BUFFER), Origin, Region,
            Offset, Size, Other, Other, Other
        ) as CommandCopyImageToBufferKhr: Record, COMMAND_BUFFERS;
        clCommandFillBufferKHR(
            COMMANDS, optional(QUEUE), Properties, writes(BUFFER), Pattern, PatternSize, Offset,
            Size, Size, Other, Other, Other
        ) as CommandFillBufferKhr: Record, COMMAND_BUFFERS;
        clCommandFillImageKHR(
            COMMANDS, optional(QUEUE), Properties, writes(IMAGE), Color, Origin, Region,
            Size, Other, Other, Other
        ) as CommandFillImageKhr: Record, COMMAND_BUFFERS;
        clCommandSVMMemcpyKHR(
            COMMANDS, optional(QUEUE), Properties, writes(NthPointer(0)), reads(NthPointer(1)),
            Size, Size, Other, Other, Other
        ) as CommandSvmMemcpyKhr: Record, COMMAND_BUFFERS;
        clCommandSVMMemFillKHR(
            COMMANDS, optional(QUEUE), Properties, writes(NthPointer(0)), Pattern, PatternSize,
            Size, Size, Other, Other, Other
        ) as CommandSvmMemFillKhr: Record, COMMAND_BUFFERS;

        // PoCL's own, which have no properties.
        clCommandReadBufferPOCL(
            COMMANDS, optional(QUEUE), reads(BUFFER), Offset, Size, writes(Host),
            Size, Other, Other, Other
        ) as CommandReadBufferPocl: Record, COMMAND_BUFFERS;
        clCommandWriteBufferPOCL(
            COMMANDS, optional(QUEUE), writes(BUFFER), Offset, Size, reads(Host),
            Size, Other, Other, Other
        ) as CommandWriteBufferPocl: Record, COMMAND_BUFFERS;
        clCommandReadBufferRectPOCL(
            COMMANDS, optional(QUEUE), reads(BUFFER), Origin, HostOrigin, Region, Pitch, Pitch,
            Pitch, Pitch, writes(Host), Size, Other, Other, Other
        ) as CommandReadBufferRectPocl: Record, COMMAND_BUFFERS;
        clCommandWriteBufferRectPOCL(
            COMMANDS, optional(QUEUE), writes(BUFFER), Origin, HostOrigin, Region, Pitch, Pitch,
            Pitch, Pitch, reads(Host), Size, Other, Other, Other
        ) as CommandWriteBufferRectPocl: Record, COMMAND_BUFFERS;
        clCommandReadImagePOCL(
            COMMANDS, optional(QUEUE), reads(IMAGE), Origin, Region, Pitch, Pitch, writes(Host),
            Size, Other, Other, Other
        ) as CommandReadImagePocl: Record, COMMAND_BUFFERS;
        clCommandWriteImagePOCL(
            COMMANDS, optional(QUEUE), writes(IMAGE), Origin, Region, Pitch, Pitch, reads(Host),
            Size, Other, Other, Other
        ) as CommandWriteImagePocl: Record, COMMAND_BUFFERS;
        clCommandSVMMemcpyPOCL(
            COMMANDS, optional(QUEUE), writes(NthPointer(0)), reads(NthPointer(1)), Size,
            Size, Other, Other, Other
        ) as CommandSvmMemcpyPocl: Record, COMMAND_BUFFERS;
        clCommandSVMMemcpyRectPOCL(
            COMMANDS, optional(QUEUE), writes(NthPointer(0)), reads(NthPointer(1)), TargetOrigin,
            Origin, Region, Pitch, Pitch, Pitch, Pitch, Size, Other, Other, Other
        ) as CommandSvmMemcpyRectPocl: Record, COMMAND_BUFFERS;
        clCommandSVMMemfillPOCL(
            COMMANDS, optional(QUEUE), writes(NthPointer(0)), Size, Pattern, PatternSize,
            Size, Other, Other, Other
        ) as CommandSvmMemfillPocl: Record, COMMAND_BUFFERS;
        clCommandSVMMemfillRectPOCL(
            COMMANDS, optional(QUEUE), writes(NthPointer(0)), Origin, Region, Pitch, Pitch,
            Pattern, PatternSize, Size, Other, Other, Other
        ) as CommandSvmMemfillRectPocl: Record, COMMAND_BUFFERS;
    }
});
