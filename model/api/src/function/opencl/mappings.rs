//! Mapping a memory object into the host's memory. A scenario maps for reading.

group!(Mappings {
    Scenarios {
        clEnqueueMapBuffer(
            QUEUE, reads(BUFFER), Blocking, MAP_FLAGS, Offset, Size, Count, AFTER, EventOut, CodeOut
        ) -> Pointer as EnqueueMapBuffer: Enqueue + Maps, slot(56, V1_1);
        clEnqueueMapImage(
            QUEUE, reads(IMAGE), Blocking, MAP_FLAGS, Origin, Region, PitchOut, PitchOut,
            Count, AFTER, EventOut, CodeOut
        ) -> Pointer as EnqueueMapImage: Enqueue + Maps, slot(57, V1_1);
        clEnqueueUnmapMemObject(QUEUE, MEMORY, MAPPING, Count, AFTER, EventOut)
            as EnqueueUnmapMemObject: Enqueue + Unmaps, slot(58, V1_1);
    }
});
