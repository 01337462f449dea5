//! Mapping a memory object into the host's memory.

group!(Mappings {
    Scenarios {
        clEnqueueMapBuffer(
            QUEUE, reads(BUFFER), Blocking, MapFlags, Offset, Size, Count, AFTER, EventOut, CodeOut
        ) -> Pointer as EnqueueMapBuffer: Enqueue + Maps, slot(56, V1_1), also [Bytes, Access];
        clEnqueueMapImage(
            QUEUE, reads(IMAGE), Blocking, MapFlags, Origin, Region, PitchOut, PitchOut,
            Count, AFTER, EventOut, CodeOut
        ) -> Pointer as EnqueueMapImage: Enqueue + Maps, slot(57, V1_1), also [Bytes, Access];
        clEnqueueUnmapMemObject(QUEUE, MEMORY, MAPPING, Count, AFTER, EventOut)
            as EnqueueUnmapMemObject: Enqueue + Unmaps, slot(58, V1_1);
    }
});
