//! What a scenario's host does with memory of its own. No driver sees these calls.

group!(Host {
    Scenarios {
        malloc -> Pointer as Malloc: Create(HostMemory), library(V1_1);
        free as Free: Touch, library(V1_1), needs [Host];
        host_read as HostRead: Touch, library(V1_1), needs [Host], also [Bytes];
        host_write as HostWrite: Touch, library(V1_1), needs [Host], also [Bytes];
    }
});
