//! Random programs of the sort that people write: a few threads, mostly correct, with any mix of
//! features. They are too large for a search without reductions.

use fastrand::Rng;

fn one_in(random: &mut Rng, odds: u32) -> bool {
    random.u32(..odds) == 0
}

/// What a thread does with a command of its own, named `e`, and what it must do before it ends.
fn command(random: &mut Rng, e: &str, queue: &str, earlier: &[String]) -> (String, String) {
    let after = match random.choice(earlier).filter(|_| one_in(random, 2)) {
        Some(event) => format!(", after: [{event}]"),
        None => String::new(),
    };
    let abort = if one_in(random, 25) { ", abort: true" } else { "" };
    let memory = random.choice(["buf", "buf", "part"]).unwrap();
    let (mut now, mut later) = (String::new(), String::new());
    match random.u8(..12) {
        0 => {
            now += &format!("p{e}, {e} = clEnqueueMapBuffer({queue}, buf{after})\n");
            now += &if one_in(random, 4) {
                String::new()
            } else {
                format!("clWaitForEvents([{e}])\n")
            };
            now += &format!("clEnqueueUnmapMemObject({queue}, buf, p{e})\n");
        }
        1 => {
            now += &format!("{e} = clEnqueueReadBuffer({queue}, {memory}, blocking: true{after})\n")
        }
        2 => now += &format!("{e} = clEnqueueBarrierWithWaitList({queue}{after})\n"),
        3 => now += &format!("{e} = clEnqueueSVMMemFill({queue}, svm{after})\n"),
        4 => {
            now += &format!("clSetKernelArg(kernel, 0, {memory})\n");
            now += &format!("{e} = clEnqueueNDRangeKernel({queue}, kernel{after})\n");
        }
        _ => now += &format!("{e} = clEnqueueFillBuffer({queue}, {memory}{after}{abort})\n"),
    }

    let mut release = format!("clReleaseEvent({e})\n");
    if one_in(random, 2) {
        let stage =
            random.choice(["CL_COMPLETE"; 4].into_iter().chain(["CL_RUNNING"]).collect::<Vec<_>>());
        let body = match random.u8(..10) {
            0 => std::mem::take(&mut release),
            1 => format!("clGetEventInfo({e}, CL_EVENT_COMMAND_EXECUTION_STATUS)\n"),
            2 => format!("clEnqueueMarkerWithWaitList({queue}); clFlush({queue})\n"),
            3 => {
                now += "clRetainMemObject(buf)\n";
                "clReleaseMemObject(buf)\n".to_owned()
            }
            _ => String::new(),
        };
        now += &format!(
            "clSetEventCallback({e}, {}, done{e})\ncallback done{e} {{\n{body}}}\n",
            stage.unwrap()
        );
        later += &if one_in(random, 3) { format!("await done{e}\n") } else { String::new() };
    }
    now += &if one_in(random, 2) { format!("clFlush({queue})\n") } else { String::new() };
    if !release.is_empty() {
        let status = format!("clGetEventInfo({e}, CL_EVENT_COMMAND_EXECUTION_STATUS");
        later += &match random.u8(..10) {
            0..3 => format!("waited{e}: clWaitForEvents([{e}])\n"),
            3 => format!("{status}, until: CL_COMPLETE)\n"),
            4 => format!("{status}, until: CL_RUNNING)\n"),
            5 => format!("finished{e}: clFinish({queue})\n"),
            _ => String::new(),
        };
        later += &if one_in(random, 4) { format!("status{e}: {status})\n") } else { String::new() };
    }
    (now, later + &release)
}

pub fn workers(random: &mut Rng) -> String {
    let threads = random.usize(1..=2);
    let queues: Vec<String> = (0..random.usize(1..=2)).map(|queue| format!("q{queue}")).collect();
    let gate = one_in(random, 4).then(|| "gate".to_owned());
    let are_alike = one_in(random, 3).then(|| random.u64(..));
    let mut work = String::new();
    for thread in 0..threads {
        let random = &mut are_alike.map_or_else(|| random.fork(), Rng::with_seed);
        let (mut events, mut body, mut ending) =
            (Vec::from_iter(gate.clone()), String::new(), String::new());
        for index in 0..random.usize(1..=3 - threads + 1) {
            let (name, queue) = (format!("e{thread}{index}"), random.choice(&queues).unwrap());
            let (now, later) = command(random, &name, queue, &events);
            body += &now;
            *if one_in(random, 4) { &mut body } else { &mut ending } += &later;
            events.push(name);
        }
        let is_main = are_alike.is_none() && thread == 0 && random.bool();
        work = match is_main {
            true => work + &body + &ending,
            false => format!("thread t{thread} {{\n{body}{ending}}}\n{work}"),
        };
    }

    let mut start = "opencl 3.0\nctx = clCreateContext()\nbuf = clCreateBuffer(ctx)\n".to_owned();
    let mut ending =
        vec!["dropped: clReleaseMemObject(buf)".to_owned(), "clReleaseContext(ctx)".to_owned()];
    for queue in &queues {
        let order = if one_in(random, 5) { ", out_of_order: true" } else { "" };
        start += &format!("{queue} = clCreateCommandQueue(ctx{order})\n");
        let finish = if random.bool() { format!("clFinish({queue}); ") } else { String::new() };
        ending.push(format!("{finish}clReleaseCommandQueue({queue})"));
    }
    let extras = [
        ("part", "part = clCreateSubBuffer(buf)", "clReleaseMemObject(part)"),
        ("svm", "svm = clSVMAlloc(ctx)", "clSVMFree(ctx, svm)"),
        (
            "kernel",
            "program = clCreateProgramWithSource(ctx); clBuildProgram(program); kernel = clCreateKernel(program)",
            "clReleaseKernel(kernel); clReleaseProgram(program)",
        ),
    ];
    for (_, making, releasing) in extras.into_iter().filter(|(name, ..)| work.contains(name)) {
        start += &format!("{making}\n");
        ending.push(releasing.to_owned());
    }
    for (odds, line) in [
        (3, "clSetMemObjectDestructorCallback(buf, gone)\n"),
        (8, "clSetContextDestructorCallback(ctx, over)\n"),
    ] {
        start += if one_in(random, odds) { line } else { "" };
    }
    random.shuffle(&mut ending);
    let joins = (0..threads)
        .map(|thread| format!("t{thread}"))
        .filter(|name| work.contains(&format!("thread {name}")));
    let joins: Vec<String> = joins.map(|name| format!("join {name}")).collect();
    ending.insert(usize::from(one_in(random, 6)), joins.join("\n"));
    if gate.is_some() {
        let status = if one_in(random, 5) { "-1" } else { "CL_COMPLETE" };
        let setting = format!("opened: clSetUserEventStatus(gate, {status})\n");
        start += "gate = clCreateUserEvent(ctx)\n";
        match random.u8(..4) {
            0 => ending.insert(1, setting),
            1 => work += &setting,
            _ => start += &format!("thread opener {{\n{setting}}}\n"),
        }
        ending.push(
            if start.contains("opener") { "join opener; " } else { "" }.to_owned()
                + "clReleaseEvent(gate)",
        );
    }
    // A claim keeps the labels from being watched.
    format!("{start}{work}{}\nnever misuse", ending.join("\n"))
}

pub fn ranks(random: &mut Rng) -> String {
    let ranks = random.usize(2..=3);
    let by_hand: Vec<bool> = (0..ranks).map(|_| one_in(random, 6)).collect();
    let mut text = format!("libfabric {}\n", if one_in(random, 8) { "dgram" } else { "rdm" });
    for (rank, &by_hand) in by_hand.iter().enumerate() {
        let directed = if one_in(random, 6) { ", directed: false" } else { "" };
        text += &format!("p{rank} = fi_endpoint(by_hand: {by_hand}{directed})\n");
    }
    let mut posts = vec![Vec::new(); ranks];
    for message in 0..random.usize(2..=3) {
        let from = random.usize(..ranks);
        let (to, tag) = ((from + random.usize(1..ranks)) % ranks, random.u8(..2));
        let source = if random.bool() { format!(", from: p{from}") } else { String::new() };
        let room = if one_in(random, 12) { ", len: 4" } else { "" };
        let mask = if one_in(random, 5) { ", ignore: 1" } else { "" };
        posts[from]
            .push((format!("s{message}"), format!("fi_tsend(p{from}, to: p{to}, tag: {tag})")));
        if !one_in(random, 10) {
            let receive = format!("fi_trecv(p{to}{source}, tag: {tag}{mask}{room})");
            posts[to].push((format!("r{message}"), receive));
        }
    }
    for (rank, posts) in posts.iter_mut().enumerate() {
        random.shuffle(posts);
        let (mut body, mut ending) = (String::new(), String::new());
        for (name, post) in posts {
            body += &format!("{name} = {post}\n");
            let wait = match random.u8(..12) {
                0 => format!("fi_cancel({name})\n"),
                1 if by_hand[rank] => format!("fi_cq_read(p{rank})\n"),
                1 => format!(
                    "callback {name} {{ fi_tsend(p{rank}, to: p{}, tag: 0) }}\n",
                    (rank + 1) % ranks
                ),
                2..4 => String::new(),
                _ if by_hand[rank] => format!("fi_cq_sread(p{rank})\n"),
                _ => format!("await {name}\n"),
            };
            *if one_in(random, 4) { &mut body } else { &mut ending } += &wait;
        }
        ending += &if one_in(random, 5) { format!("fi_close(p{rank})\n") } else { String::new() };
        text += &format!("thread rank{rank} {{\n{body}{ending}}}\n");
    }
    text + if random.bool() { "never misuse" } else { "" }
}
