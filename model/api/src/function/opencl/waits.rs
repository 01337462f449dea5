//! Flushing and waiting.

group!(Waits {
    Scenarios {
        clFlush(QUEUE) as Flush: Flush + Flushes, slot(46, V1_1);
        clFinish(QUEUE) as Finish: Finish + Flushes + Blocks, slot(47, V1_1);
        clWaitForEvents(Count, EVENTS) as WaitForEvents: Wait + Flushes + Blocks, slot(41, V1_1);
    }
});
