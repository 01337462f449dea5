//! Scenarios that grow with N. Each has a twin in Promela, which prints the truth of the scenario's
//! claims, in order, at the end of every run.

pub struct Family {
    pub name: &'static str,
    pub least: usize,
    /// The N at which the two checkers are timed. The second is about the largest that SPIN ends
    /// in a minute, or that fits its 255 channels and a scenario's 64 threads.
    #[cfg_attr(test, allow(dead_code))]
    pub sizes: [usize; 2],
    pub scenario: fn(usize) -> String,
    pub promela: &'static str,
}

pub const FAMILIES: [Family; 3] = [
    Family {
        name: "sharing",
        least: 1,
        sizes: [7, 36],
        scenario: sharing,
        promela: include_str!("promela/sharing.pml"),
    },
    Family {
        name: "queues",
        least: 2,
        sizes: [7, 125],
        scenario: queues,
        promela: include_str!("promela/queues.pml"),
    },
    Family {
        name: "datagrams",
        least: 3,
        sizes: [8, 63],
        scenario: datagrams,
        promela: include_str!("promela/datagrams.pml"),
    },
];

fn sharing(n: usize) -> String {
    format!(
        "opencl 1.2
        ctx = clCreateContext()
        first = clCreateBuffer(ctx)
        second = clCreateBuffer(ctx)
        clSetMemObjectDestructorCallback(first, older)
        clSetMemObjectDestructorCallback(first, newer)
        clSetMemObjectDestructorCallback(second, other)
        repeat {n} {{ clRetainMemObject(first); clRetainMemObject(second) }}
        repeat {n} {{
            thread user {{
                clRetainMemObject(first); clRetainMemObject(second)
                clReleaseMemObject(first); clReleaseMemObject(second)
                clReleaseMemObject(first); clReleaseMemObject(second)
            }}
        }}
        dropped: clReleaseMemObject(first)
        clReleaseMemObject(second)
        clReleaseContext(ctx)

        always newer before older
        sometimes other before older
        sometimes dropped before newer"
    )
}

fn queues(n: usize) -> String {
    let tails = each(n, |i| {
        format!(
            "tail{i} = clEnqueueFillBuffer(queue[{i}], buf, after: [head[{}]])
            clSetEventCallback(tail{i}, CL_COMPLETE, tail_done{i})
            clFlush(queue[{i}])",
            i % n + 1
        )
    });
    let releases = each(n, |i| format!("clReleaseEvent(tail{i})"));
    format!(
        "opencl 1.2
        ctx = clCreateContext()
        buf = clCreateBuffer(ctx)
        repeat {n} {{
            queue = clCreateCommandQueue(ctx)
            head = clEnqueueFillBuffer(queue, buf)
            clSetEventCallback(head, CL_COMPLETE, head_done)
            clFlush(queue)
        }}
        {tails}
        finished: clFinish(queue[1])
        repeat {n} {{ clFinish(queue) }}
        {releases}
        repeat {n} {{ clReleaseEvent(head); clReleaseCommandQueue(queue) }}
        clReleaseMemObject(buf)
        clReleaseContext(ctx)

        always end of head[1] before end of tail{n}
        sometimes end of tail2 before end of head[1]
        sometimes tail_done1 before head_done[1]
        sometimes finished before head_done[1]"
    )
}

fn datagrams(n: usize) -> String {
    let nodes = each(n, |i| {
        let [post_spare, await_spare] = match i {
            1 => ["spare = _gnix_dgram_wc_post(extra)", "await spare; _gnix_dgram_free(extra)"],
            _ => ["", ""],
        };
        format!(
            "thread node{i} {{
                listen{i} = _gnix_dgram_wc_post(slot[{i}])
                {post_spare}
                ask{i} = _gnix_dgram_bnd_post(request[{i}], to: nic[{}])
                await listen{i}; _gnix_dgram_free(slot[{i}])
                await ask{i}; _gnix_dgram_free(request[{i}])
                {await_spare}
            }}",
            i % n + 1
        )
    });
    let joins = each(n, |i| format!("join node{i}"));
    format!(
        "gni
        repeat {n} {{
            nic = _gnix_cm_nic_alloc()
            slot = _gnix_dgram_alloc(nic, GNIX_DGRAM_WC)
            request = _gnix_dgram_alloc(nic, GNIX_DGRAM_BND)
        }}
        extra = _gnix_dgram_alloc(nic[1], GNIX_DGRAM_WC)
        visitor = _gnix_cm_nic_alloc()
        card = _gnix_dgram_alloc(visitor, GNIX_DGRAM_BND)
        {nodes}
        visit = _gnix_dgram_bnd_post(card, to: nic[1])
        await visit
        _gnix_dgram_free(card)
        {joins}
        repeat {n} {{ _gnix_cm_nic_free(nic) }}
        _gnix_cm_nic_free(visitor)

        always listen2 matches ask1
        sometimes listen1 matches visit
        sometimes listen1 before ask1
        sometimes listen1 before listen2"
    )
}

fn each(n: usize, lines: impl Fn(usize) -> String) -> String {
    (1..=n).map(lines).collect::<Vec<_>>().join("\n")
}
