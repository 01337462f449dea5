//! The commands that move or fill the contents of memory objects.

group!(Transfers {
    Scenarios {
        clEnqueueReadBuffer(
            QUEUE, reads(BUFFER), Blocking, Offset, Size, writes(Host), Count, AFTER, EventOut
        ) as EnqueueReadBuffer: Enqueue, slot(48, V1_1), also [Long, Bytes, Host, HostBytes];
        clEnqueueWriteBuffer(
            QUEUE, writes(BUFFER), Blocking, Offset, Size, reads(Host), Count, AFTER, EventOut
        ) as EnqueueWriteBuffer: Enqueue, slot(49, V1_1), also [Long, Bytes, Host, HostBytes];
        clEnqueueCopyBuffer(
            QUEUE, reads(BUFFER), writes(TARGET), Offset, TargetOffset, Size, Count, AFTER, EventOut
        ) as EnqueueCopyBuffer: Enqueue, slot(50, V1_1), also [Long, Bytes, TargetBytes];
        clEnqueueFillBuffer(
            QUEUE, writes(BUFFER), Pattern, PatternSize, Offset, Size, Count, AFTER, EventOut
        ) as EnqueueFillBuffer: Enqueue, slot(102, V1_2), also [Long, Bytes];

        clEnqueueReadBufferRect(
            QUEUE, reads(BUFFER), Blocking, Origin, HostOrigin, Region, Pitch, Pitch, Pitch, Pitch,
            writes(Host), Count, AFTER, EventOut
        ) as EnqueueReadBufferRect: Enqueue, slot(86, V1_1), also [Bytes, Host, HostBytes];
        clEnqueueWriteBufferRect(
            QUEUE, writes(BUFFER), Blocking, Origin, HostOrigin, Region, Pitch, Pitch, Pitch, Pitch,
            reads(Host), Count, AFTER, EventOut
        ) as EnqueueWriteBufferRect: Enqueue, slot(87, V1_1), also [Bytes, Host, HostBytes];
        clEnqueueCopyBufferRect(
            QUEUE, reads(BUFFER), writes(TARGET), Origin, TargetOrigin, Region, Pitch, Pitch, Pitch,
            Pitch, Count, AFTER, EventOut
        ) as EnqueueCopyBufferRect: Enqueue, slot(88, V1_1), also [Bytes, TargetBytes];

        clEnqueueReadImage(
            QUEUE, reads(IMAGE), Blocking, Origin, Region, Pitch, Pitch, writes(Host),
            Count, AFTER, EventOut
        ) as EnqueueReadImage: Enqueue, slot(51, V1_1), also [Bytes, Host, HostBytes];
        clEnqueueWriteImage(
            QUEUE, writes(IMAGE), Blocking, Origin, Region, Pitch, Pitch, reads(Host),
            Count, AFTER, EventOut
        ) as EnqueueWriteImage: Enqueue, slot(52, V1_1), also [Bytes, Host, HostBytes];
        clEnqueueFillImage(QUEUE, writes(IMAGE), Color, Origin, Region, Count, AFTER, EventOut)
            as EnqueueFillImage: Enqueue, slot(103, V1_2), also [Bytes];
        clEnqueueCopyImage(
            QUEUE, reads(NthImage(0)), writes(NthImage(1)), Origin, TargetOrigin, Region,
            Count, AFTER, EventOut
        ) as EnqueueCopyImage: Enqueue, slot(53, V1_1), also [Bytes, TargetBytes];
        clEnqueueCopyImageToBuffer(
            QUEUE, reads(IMAGE), writes(BUFFER), Origin, Region, Offset, Count, AFTER, EventOut
        ) as EnqueueCopyImageToBuffer: Enqueue, slot(54, V1_1), also [Bytes, TargetBytes];
        clEnqueueCopyBufferToImage(
            QUEUE, reads(BUFFER), writes(IMAGE), Offset, Origin, Region, Count, AFTER, EventOut
        ) as EnqueueCopyBufferToImage: Enqueue, slot(55, V1_1), also [Bytes, TargetBytes];

        clEnqueueMigrateMemObjects(QUEUE, Count, MEMORIES, Flags, Count, AFTER, EventOut)
            as EnqueueMigrateMemObjects: Enqueue, slot(104, V1_2);
    }
});
