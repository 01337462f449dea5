//! Queues, and the commands that only put other commands in order.

group!(Queues {
    Scenarios {
        clCreateCommandQueue(CONTEXT, optional(DEVICE), QueueFlags, CodeOut) -> Pointer
            as CreateCommandQueue: Create(Queue), slot(9, V1_1), also [Profiling];
        clCreateCommandQueueWithProperties(CONTEXT, optional(DEVICE), QueueProperties, CodeOut)
            -> Pointer as CreateCommandQueueWithProperties: Create(Queue), slot(123, V2_0),
            also [Profiling];
        clRetainCommandQueue(QUEUE) as RetainCommandQueue: Retain, slot(10, V1_1);
        clReleaseCommandQueue(QUEUE) as ReleaseCommandQueue: Release + Flushes, slot(11, V1_1);
        clGetCommandQueueInfo(QUEUE, Query, Room, Answer, SizeOut)
            as GetCommandQueueInfo: Query, slot(12, V1_1);

        clEnqueueMarkerWithWaitList(QUEUE, Count, AFTER, EventOut)
            as EnqueueMarkerWithWaitList: Enqueue + Marker, slot(105, V1_2);
        clEnqueueBarrierWithWaitList(QUEUE, Count, AFTER, EventOut)
            as EnqueueBarrierWithWaitList: Enqueue + Marker + Barrier, slot(106, V1_2);
        clEnqueueMarker(QUEUE, EventOut) as EnqueueMarker: Enqueue + Marker, slot(62, V1_1);
        clEnqueueBarrier(QUEUE) as EnqueueBarrier: Enqueue + Marker + Barrier, slot(64, V1_1);
        clEnqueueWaitForEvents(QUEUE, Count, List(Param::After))
            as EnqueueWaitForEvents: Enqueue + Marker + Barrier, slot(63, V1_1);
    }
    Programs {
        clCreateCommandQueueWithPropertiesKHR(CONTEXT, optional(DEVICE), QueueProperties, CodeOut)
            -> Pointer as CreateCommandQueueWithPropertiesKhr: Create(Queue),
            extension("cl_khr_create_command_queue");
        clSetDefaultDeviceCommandQueue(CONTEXT, DEVICE, QUEUE)
            as SetDefaultDeviceCommandQueue: Use, slot(143, V2_1);
        // This relic of OpenCL 1.0 can change the order of a queue.
        clSetCommandQueueProperty(QUEUE, Flags, Flags, Other)
            as SetCommandQueueProperty: Use + Untracked, slot(13, V1_1);
    }
});
