//! Small programs to which a shortcut applies, or just fails to. The generator seldom makes these.

use fastrand::Rng;

/// One time in `odds`, the line, and otherwise nothing.
fn rarely(random: &mut Rng, odds: u32, line: &str) -> String {
    if random.u32(..odds) == 0 { format!("{line}\n") } else { String::new() }
}

fn mostly(random: &mut Rng, line: &str) -> String {
    if random.u32(..10) == 0 { String::new() } else { format!("{line}\n") }
}

pub fn like_threads(random: &mut Rng) -> String {
    let (retain, release) = ("clRetainMemObject(buf)", "clReleaseMemObject(buf)");
    let count = "clGetMemObjectInfo(buf, CL_MEM_REFERENCE_COUNT)";
    let bodies = [
        (format!("{retain}; {release}"), false),
        (release.to_owned(), true),
        (format!("{count}; {release}"), true),
    ];
    let (body, owns) = random.choice(&bodies).unwrap();
    let threads = random.usize(2..=3);
    let mut text = "opencl 1.2\nctx = clCreateContext()\nbuf = clCreateBuffer(ctx)\n".to_owned();
    text += &mostly(random, "clSetMemObjectDestructorCallback(buf, gone)");
    for thread in 0..threads {
        text += &if *owns { mostly(random, retain) } else { String::new() };
        text += &format!("thread t{thread} {{\n{body}\n}}\n");
    }
    let mut ending: Vec<String> =
        (0..threads).map(|thread| mostly(random, &format!("join t{thread}"))).collect();
    ending.insert(random.usize(..=3 * threads).min(threads), format!("dropped: {release}\n"));
    text + &ending.concat() + &rarely(random, 8, count) + "last: clReleaseContext(ctx)"
}

pub fn commands(random: &mut Rng) -> String {
    let mut text = "opencl 3.0\nctx = clCreateContext()\nbuf = clCreateBuffer(ctx)\n".to_owned();
    let queues = random.usize(1..=2);
    for queue in 0..queues {
        let order = if random.u8(..10) == 0 { ", out_of_order: true" } else { "" };
        text += &format!("q{queue} = clCreateCommandQueue(ctx{order})\n");
    }
    text += &rarely(random, 4, "clSetMemObjectDestructorCallback(buf, gone)");
    text += &rarely(random, 6, "clSetContextDestructorCallback(ctx, ctx_gone)");
    let mut ending =
        vec!["clReleaseMemObject(buf)\n".to_owned(), "clReleaseContext(ctx)\n".to_owned()];
    if random.u8(..3) == 0 {
        text += "idle = clCreateBuffer(ctx)\nclSetMemObjectDestructorCallback(idle, older)\n";
        text += &rarely(random, 2, "clSetMemObjectDestructorCallback(idle, newer)");
        ending.push(
            "dropped: clReleaseMemObject(idle)\n".to_owned() + &rarely(random, 3, "await older"),
        );
    }
    for command in 0..random.usize(1..=4 - queues) {
        let queue = random.usize(..queues);
        let after = if command > 0 && random.bool() {
            format!("e{}", random.usize(..command))
        } else {
            String::new()
        };
        text += &format!("e{command} = clEnqueueFillBuffer(q{queue}, buf, after: [{after}])\n");
        let stage =
            random.choice(["CL_COMPLETE", "CL_COMPLETE", "CL_COMPLETE", "CL_RUNNING"]).unwrap();
        let callback =
            rarely(random, 2, &format!("clSetEventCallback(e{command}, {stage}, done{command})"));
        text += &callback;
        text += &rarely(random, 2, &format!("flushed{command}: clFlush(q{queue})"));
        if !callback.is_empty() {
            ending.push(rarely(random, 3, &format!("await done{command}")));
        }
        let wait = rarely(random, 4, &format!("waited{command}: clWaitForEvents([e{command}])"));
        let status = format!(
            "status{command}: clGetEventInfo(e{command}, CL_EVENT_COMMAND_EXECUTION_STATUS)"
        );
        ending.push(wait + &rarely(random, 12, &status) + &format!("clReleaseEvent(e{command})\n"));
    }
    for queue in 0..queues {
        let finish = rarely(random, 2, &format!("finished{queue}: clFinish(q{queue})"));
        ending.push(finish + &format!("clReleaseCommandQueue(q{queue})\n"));
    }
    random.shuffle(&mut ending);
    // A claim keeps the labels from being watched.
    text + &ending.concat() + "never misuse"
}

pub fn datagrams(random: &mut Rng) -> String {
    let nics = random.usize(2..=3);
    let mut text: String =
        (0..nics).map(|nic| format!("n{nic} = _gnix_cm_nic_alloc()\n")).collect();
    let mut posts = Vec::new();
    for request in 0..random.usize(1..=2) {
        let from = random.usize(..nics);
        let to = if random.u8(..12) == 0 { from } else { (from + random.usize(1..nics)) % nics };
        text += &format!("b{request} = _gnix_dgram_alloc(n{from}, GNIX_DGRAM_BND)\n");
        text += &format!("w{request} = _gnix_dgram_alloc(n{to}, GNIX_DGRAM_WC)\n");
        posts.push((format!("b{request}"), format!("_gnix_dgram_bnd_post(b{request}, to: n{to})")));
        posts.push((format!("w{request}"), format!("_gnix_dgram_wc_post(w{request})")));
    }
    random.shuffle(&mut posts);
    let [mut helper, mut main] = [(); 2].map(|()| [String::new(), String::new()]);
    for (datagram, post) in posts {
        let [posting, ending] = if random.bool() { &mut helper } else { &mut main };
        *posting += &format!("post_{datagram} = {post}\n");
        *ending += &mostly(random, &format!("await post_{datagram}"));
        *ending += &format!("_gnix_dgram_free({datagram})\n");
    }
    let frees: String = (0..nics).map(|nic| format!("_gnix_cm_nic_free(n{nic})\n")).collect();
    let (helper, main, join) = (helper.concat(), main.concat(), mostly(random, "join helper"));
    format!("gni\n{text}thread helper {{\n{helper}}}\n{main}{join}{frees}never misuse")
}
