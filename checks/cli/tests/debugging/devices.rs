//! The mock's devices are Small and Large on one platform, and Remote on another.

use super::{REPLAY, finding, output, replay, with_driver};

pub fn all_are_listed_and_one_is_chosen() {
    let sandbox = with_driver("").env("OCL_ICD_VENDORS", "./libacme.so");
    let listing = sandbox.run("drivers").exits(0).stdout;
    let lines = Vec::from_iter(listing.lines().map(str::trim)).join("\n");
    let expected = "platform Empty is unusable: it has no device\nplatform Acme\n\
        device 0: Small (OpenCL 1.2)\ndevice 1: Large (OpenCL 1.2)\n\
        platform Cloud\ndevice 2: Remote (OpenCL 1.2)\n";
    assert!(lines.contains(expected), "{listing}");

    for (flag, number, name) in
        [("", 0, "Small"), ("--device 1", 1, "Large"), ("--device 2", 2, "Remote")]
    {
        let ran = replay(&sandbox, "abort", flag).exits(1);
        let result = &ran.json["results"][0];
        assert_eq!((&result["device"], &result["device_number"]), (&name.into(), &number.into()));
        assert!(output(&ran).starts_with(&format!("context on {name},")));
        assert!(finding(&ran)["reproduce"].as_str().unwrap().ends_with(flag));
    }

    // A scenario's first device is the chosen one. Small's lack of memory counts only if it is used.
    let long = "queue = clCreateCommandQueue(ctx)\nbuf = clCreateBuffer(ctx)\nclEnqueueFillBuffer(queue, buf, long: true)";
    let mut sandbox = sandbox;
    for (index, rest, status, said) in
        [(0, long, 1, "on Large"), (1, "", 1, "on Small"), (1, long, 3, "too much memory")]
    {
        let text = format!(
            "opencl 1.2\ndev = clGetDeviceIDs(index: {index})\nctx = clCreateContext(devices: [dev])\n{rest}"
        );
        sandbox = sandbox.file("a.scenario", text);
        replay(&sandbox, "abort", "--device 1").exits(status).says(&[said]);
    }
}

pub fn a_device_that_is_not_there_is_an_error() {
    let sandbox = with_driver("");
    for (arguments, cause) in [
        (&*format!("{REPLAY} --device 3"), "no device 3, only 0 to 2"),
        ("hunt --driver reference --device 1", "only device 0"),
        ("replay a.scenario --device 0", "name one with --driver"),
    ] {
        sandbox.run(arguments).exits(2).complains(&["--device", cause]);
    }
}
